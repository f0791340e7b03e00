"""SageMaker's model.tar.gz, and TorchServe's archives as a tar.gz or a folder."""

import gzip
import json
import os
import shutil
import sys
import tarfile

import pytest
import torch
from torch import nn

from tests.support.bundles import folder_of, manifest, read, tarball
from tests.support.layers import archive, saved
from tests.support.repositories import configs
from tests.support.workshop import told
from torchcdk.cli import main
from torchcdk.errors import BuildError, SettingsError
from torchcdk.model_files import bundle
from torchcdk.model_files.origin import Origin
from torchcdk.settings import load_settings
from torchcdk.sources import remote
from torchcdk.sources.model_cache import cached_model
from torchcdk.sources.opening import load_spec
from torchcdk.sources.python_class.model_fn import call_model_fn
from torchcdk.starter.draft import draft_settings

KEYS = {"input": {"type": "float", "shape": [-1, 4]}, "return": {"output": {"type": "double"}}}
STATE = {"weight": torch.arange(12.0).view(3, 4), "bias": torch.ones(3)}
SCRIPTED = saved(torch.jit.script(nn.Linear(4, 3)), torch.jit.save)
SAGEMAKER = {
    "model.pth": saved(STATE),
    "config.json": '{"width": 3, "model_type": "linear"}',
    "code/network.py": "from torch.nn import Linear as Net",
    "code/inference.py": """
        import json, torch
        from network import Net

        def model_fn(model_dir, context):
            net = Net(4, json.load(open(f"{model_dir}/config.json"))["width"])
            net.load_state_dict(torch.load(f"{model_dir}/model.pth"))
            open(f"{model_dir}/loaded", "w").close()
            return torch.nn.Sequential(net, torch.nn.Dropout()), ["a", "b", "c"]

        def input_fn(body, content_type): ...
        def output_fn(prediction, accept): ...
    """,
}
TORCHSERVE = manifest(modelName="net", serializedFile="a.pt", handler="image_classifier") | {
    "a.pt": SCRIPTED,
    "index_to_name.json": '[\n"a", "b", "c"]',
}


@pytest.fixture
def tar(tmp_path, empty_cache):
    return lambda members, prefix="": tarball(tmp_path / "model.tar.gz", members, prefix)


def link(target, kind=tarfile.SYMTYPE):
    entry = tarfile.TarInfo()
    entry.type, entry.linkname = kind, target
    return entry


@pytest.mark.parametrize("source", ["absent.tar.gz", "s3://models/a/model.tar.gz?versionId=7"])
@pytest.mark.parametrize("keys", [{}, KEYS, {"input": {"resize": 64}, "explain": True}])
def test_loading_opens_nothing_but_checks_the_keys(source, keys):
    assert load_settings(keys, source=source).kind == "bundle"
    with pytest.raises(SettingsError, match="Did you mean `quantize`"):
        load_settings({"quantise": "int8"}, source=source)


@pytest.mark.parametrize("name", ["net.mar", "net.model"])
def test_a_plain_model_under_an_archives_name_is_refused(name, monkeypatch, empty_cache):
    monkeypatch.setattr(remote, "_from_s3", lambda _, to: torch.jit.script(nn.ReLU()).save(to))
    with pytest.raises(SettingsError, match="is a TorchScript model, and not an archive"):
        load_spec(KEYS, source=f"s3://models/{name}?versionId=7")


@pytest.mark.parametrize("prefix", ["", "./", "model/", "./model/"])
def test_a_lone_model_is_found(tar, prefix):
    spec = read(tar({"net.pt": SCRIPTED, "._net.pt": SCRIPTED, "notes.txt": "x"}, prefix), **KEYS)
    assert (spec.source.read_bytes(), spec.name, spec.engine) == (SCRIPTED, "model", "libtorch")


def test_a_link_within_the_archive_becomes_a_file(tar):
    members = SAGEMAKER | {"last.pth": link("code/../model.pth")}
    copy = read(tar(members), **KEYS).source / "last.pth"
    assert (copy.is_symlink(), copy.read_bytes()) == (False, SAGEMAKER["model.pth"])


def test_a_file_may_be_archived_twice(tar):
    path = tar({"./a.pt": SCRIPTED, "a.pt": link("./a.pt", tarfile.LNKTYPE)})
    assert read(path, **KEYS).source.read_bytes() == SCRIPTED


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.pt": SCRIPTED, "b.pt": SCRIPTED}, r"several models \(a.pt, b.pt\)"),
        ({"model.pth": saved(STATE)}, "no inference.py with a model_fn"),
        ({"model.joblib": "x"}, "no PyTorch.*model.joblib"),
        ({"../a.pt": SCRIPTED}, "points outside the archive"),
        ({"a.pt": link("../b.pt")}, "a link to no file of the archive"),
        ({"a.pt": link("", tarfile.FIFOTYPE)}, "a device or a pipe"),
    ],
)
def test_refusals(tar, members, message):
    with pytest.raises((SettingsError, BuildError), match=message):
        read(tar(members), **KEYS)


def test_damage_is_found(tar):
    path = tar({"a.pt": SCRIPTED})
    whole = path.read_bytes()
    wrong_sum = whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:]
    for content, message in [
        (whole[: len(whole) // 2], "is damaged"),
        (wrong_sum, "is damaged"),
        (gzip.compress(SCRIPTED), "no tar archive in it"),
    ]:
        path.write_bytes(content)
        with pytest.raises(BuildError, match=message):
            read(path, **KEYS)


def test_the_limits_are_judged_from_the_headers(tar, monkeypatch):
    (entry := tarfile.TarInfo("huge")).size = 11 * 10**9
    (path := tar({})).write_bytes(gzip.compress(entry.tobuf()))
    with pytest.raises(BuildError, match="more than 10 GB"):
        read(path, **KEYS)
    monkeypatch.setattr(bundle, "MOST_FILES", 2)
    with pytest.raises(BuildError, match="more than 2 files"):
        read(tar(dict.fromkeys("abc", "")), **KEYS)


def test_a_hugging_face_folder_is_a_repository(tar, tmp_path):
    (folder := tmp_path / "bert").mkdir()
    configs(folder, "BertForSequenceClassification")
    members = {file.name: file.read_bytes() for file in folder.iterdir()}
    members["code/inference.py"] = "def model_fn(folder): ...\ndef predict_fn(data, model): ..."
    spec = read(tar(members))
    assert (spec.name, bool(spec.fallback), spec.assembly) == ("model", True, read(folder).assembly)
    assert "defines model_fn, predict_fn, which will not run" in spec.doubts[0].message


def test_the_users_own_model_file(tar, tmp_path):
    folder_of(tmp_path, {"net.py": "class Net: ...", "serve.py": "from lib import model_fn"})
    source = tar({"out/model.pth": saved(STATE)})
    assert read(source, model_file=tmp_path / "net.py", **KEYS).source.name == "model.pth"
    spec = read(source, model_file=tmp_path / "serve.py", **KEYS)
    assert spec.has_model_fn
    assert (spec.source / "out/model.pth").is_file()


def test_torchserve_in_each_form_is_one_model(tar, tmp_path):
    windows = TORCHSERVE | {"index_to_name.json": b'[\r\n"a", "b", "c"]', ".DS_Store": "x"}
    specs = [read(tar(TORCHSERVE, "net/")), read(folder_of(tmp_path / "other", windows))]
    models = [cached_model(spec, rebuild=False) for spec in specs]
    assert {(spec.task, spec.name) for spec in specs} == {("image_classifier", "net")}
    assert models[0].key == models[1].key
    with models[0].file() as file:
        assert (file.read_bytes(), Origin.of(file).labels) == (SCRIPTED, ("a", "b", "c"))


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    """Serves the files of `tmp_path`, and lists what was downloaded."""
    downloads = []

    def download(address, file):
        downloads.append(address)
        shutil.copyfile(tmp_path / file.name, file)

    monkeypatch.setattr(remote, "_from_s3", download)
    return downloads


def test_an_address_is_downloaded_once(tar, bucket):
    tar({"a.pt": SCRIPTED})
    for _ in range(2):
        spec = read("s3://models/job/model.tar.gz?versionId=7", **KEYS)
        with cached_model(spec, rebuild=False).file() as file:
            assert file.read_bytes() == SCRIPTED
    assert len(bucket) == 1


@pytest.mark.usefixtures("empty_cache", "bucket")
def test_a_mar_at_an_address(tmp_path):
    tarball(tmp_path / "tar.mar", TORCHSERVE)
    zip_ = archive({"a.pt": SCRIPTED}, serializedFile="a.pt", handler="image_classifier")
    (tmp_path / "zip.mar").write_bytes(zip_)
    for name in ("tar", "zip"):
        for keys in ({}, KEYS):
            spec = read(f"s3://models/{name}.mar?versionId=7", **keys)
            with cached_model(spec, rebuild=False).file() as file:
                assert file.read_bytes() == SCRIPTED


def test_init_drafts_from_the_weights(tar, tmp_path):
    draft = draft_settings(tar(SAGEMAKER), None, tmp_path)
    assert 'source: "model.tar.gz"' in draft.text
    assert "shape: [-1, 4]" in draft.text
    assert "input_fn, output_fn" in draft.advice


@pytest.fixture
def returning(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(expression):
        text = f"from torch.nn import *\ndef model_fn(folder): return {expression}"
        (script := tmp_path / f"script{os.urandom(4).hex()}.py").write_text(text)
        return call_model_fn(script, tmp_path)

    return call


@pytest.mark.parametrize("result", ["ReLU()", "{'net': ReLU(), 'n': 1}", "DataParallel(ReLU())"])
def test_what_model_fn_may_return(returning, result):
    model = returning(result)
    assert (type(model), model.training) == (nn.ReLU, False)


@pytest.mark.parametrize("result", ["None", "print", "ReLU(), Tanh()"])
def test_what_it_may_not(returning, result):
    with pytest.raises(BuildError, match=r"must return one torch\.nn\.Module"):
        returning(result)


def test_a_model_fn_that_loads_torchscript_has_one_key_anywhere(tmp_path, monkeypatch):
    script = "import torch\ndef model_fn(folder): return torch.jit.load(folder + '/a.pt')"
    members = {"a.pt": SCRIPTED, "code/train.py": script}
    keys = set()
    for place in (tmp_path / "one", tmp_path / "two"):
        place.mkdir()
        monkeypatch.setenv("TORCHCDK_CACHE_DIR", str(place / "cache"))
        model = cached_model(read(tarball(place / "m.tgz", members), **KEYS), rebuild=False)
        keys.add(model.key)
        with model.file() as file:
            assert "agrees with Python" in Origin.of(file).lines[0]
    assert len(keys) == 1


def test_a_doubt_stops_template_too(tmp_path, capsys):
    source = tarball(tmp_path / "model.tar.gz", SAGEMAKER)
    (settings := tmp_path / "settings.yaml").write_text(json.dumps(KEYS | {"source": str(source)}))
    assert main(["template", "--yaml", str(settings), "--destination", str(tmp_path / "cpp")]) == 1
    assert "accept: [sagemaker_functions]" in capsys.readouterr().err


def test_a_model_fn_is_served_and_is_the_original(workshop, tmp_path, capsys):
    source = tarball(tmp_path / "model.tar.gz", SAGEMAKER)
    settings = "".join(f"{key}: {json.dumps(value)}\n" for key, value in KEYS.items())
    with pytest.raises(BuildError, match="defines input_fn, output_fn, which will not run"):
        workshop.build(settings, source)
    package = workshop.build(f"{settings}engine: onnxruntime\naccept: sagemaker_functions", source)
    assert "with the Sequential that model_fn returns" in told(package)
    assert "Accepted as sagemaker_functions" in capsys.readouterr().err
    with workshop.start(package) as function:
        assert function.invoke({"data": [[1, 0, 0, 1]]}).json() == {"output": [4, 12, 20]}
