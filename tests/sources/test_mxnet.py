"""MXNet checkpoints: their translation against real MXNet, and the archives that they come in."""

import base64
import io
import json
import struct

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from tests.support.bundles import folder_of, manifest, read, tarball
from tests.support.layers import zipped
from tests.support.mxnet_python import run_mxnet
from tests.support.workshop import ROOT, told
from torchcdk.cli.sources import load_arguments
from torchcdk.errors import BuildError, SettingsError
from torchcdk.sources.mxnet.translation import translate
from torchcdk.starter.draft import draft_settings

SMALL = [
    *("legacy", "softmaxes", "alexnet", "small_vgg", "small_resnet_v1", "small_resnet_v2"),
    *("squeezenet1.0", "small_densenet", "mobilenet0.25", "mobilenetv2_0.25"),
]
BIG = [
    *("inceptionv3", "vgg16", "resnet18_v1", "resnet50_v2", "squeezenet1.1", "densenet121"),
    *("mobilenet1.0", "mobilenetv2_1.0"),
]


def from_mxnet(folder, *names):
    run_mxnet(ROOT / "tests/support/mxnet_models.py", folder, *names)
    return folder


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    return from_mxnet(tmp_path_factory.mktemp("zoo"), *SMALL)


def run(folder, name, data):
    model = translate(folder / f"{name}-symbol.json", folder / f"{name}-0000.params")
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"data": data})


def compare(folder, name, saved_in=None):
    data, *expected = np.load((saved_in or folder) / f"{name}.npz").values()
    for ours, theirs in zip(run(folder, name, data), expected, strict=True):
        assert ours.shape == theirs.shape
        # Against what the input changes, since a deep random network gives mostly its biases.
        assert np.abs(ours - theirs).max() < 2e-3 * np.abs(theirs[0] - theirs[1]).max()


@pytest.mark.parametrize("name", SMALL)
def test_each_family_answers_as_in_mxnet(zoo, name):
    compare(zoo, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", BIG)
def test_the_big_models_answer_as_in_mxnet(tmp_path, name):
    compare(from_mxnet(tmp_path, name), name)


def test_a_symbol_as_the_first_releases_wrote_it(zoo, tmp_path):
    graph = json.loads((zoo / "legacy-symbol.json").read_text())
    for node in graph["nodes"]:
        attributes = node.pop("attrs", {}).items()
        node["param"] = {key: value.replace(",", "L,") for key, value in attributes}
        node["attr"] = {"ctx_group": "stage1", "weight_lr_mult": "0.1"}
        node["op"] = {"elemwise_add": "_Plus", "add_n": "ElementWiseSum"}.get(
            node["op"], node["op"]
        )
        kept = 3 if node["op"] == "BatchNorm" else None
        node["inputs"] = [entry[:2] for entry in node["inputs"][:kept]]
    weights = (zoo / "legacy-0000.params").read_bytes()
    files = {"legacy-symbol.json": json.dumps(graph), "legacy-0000.params": weights}
    compare(folder_of(tmp_path, files), "legacy", zoo)


def params(arrays, version=2):
    parts = [struct.pack("<QQQ", 0x112, 0, len(arrays))]
    for array in arrays.values():
        head = [b"", struct.pack("<I", 0xF993FAC8), struct.pack("<Ii", 0xF993FAC9, 0)][version]
        shape = struct.pack(f"<I{array.ndim}{'q' if version else 'I'}", array.ndim, *array.shape)
        code = {"float32": 0, "float16": 2}[array.dtype.name]
        parts += [head, shape, struct.pack("<iii", 2, 0, code), array.tobytes()]
    parts.append(struct.pack("<Q", len(arrays)))
    parts += [struct.pack("<Q", len(name) + 4) + f"arg:{name}".encode() for name in arrays]
    return b"".join(parts)


WEIGHT = np.arange(6, dtype=np.float32).reshape(2, 3, 1, 1)
CONVOLUTION = ("Convolution", {"kernel": "(1, 1)", "num_filter": "2", "no_bias": "True"})


def checkpoint(*layers, weights=None):
    """A convolution, and then these operators with their attributes."""
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("data", "w")]
    for op, attributes in (CONVOLUTION, *layers):
        inputs = [[len(nodes) - 1, 0, 0]] if nodes[2:] else [[0, 0, 0], [1, 0, 0]]
        nodes.append({"op": op, "name": f"n{len(nodes)}", "attrs": attributes, "inputs": inputs})
    symbol = json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0, 0]]})
    return {"net-symbol.json": symbol, "net-0000.params": weights or params({"w": WEIGHT})}


@pytest.mark.parametrize("version", [0, 1, 2])
def test_each_format_of_array(tmp_path, version):
    folder_of(tmp_path, checkpoint(weights=params({"w": WEIGHT}, version)))
    assert run(tmp_path, "net", np.ones((1, 3, 1, 1), np.float32))[0].ravel().tolist() == [3, 12]


def test_all_that_cannot_be_translated_is_named_at_once(tmp_path):
    overhang = {"kernel": "(1, 1)", "stride": "(2, 2)", "pooling_convention": "full"}
    layers = [
        ("SoftmaxOutput", {}),
        ("Deconvolution", {}),
        ("Pooling", {"pool_type": "sum"}),
        ("Pooling", overhang),
        ("Dropout", {"mode": "always"}),
        ("Flatten", {"novelty": "1"}),
        ("RNN", {}),
    ]
    with pytest.raises(BuildError) as error:
        run(folder_of(tmp_path, checkpoint(*layers)), "net", None)
    assert "SoftmaxOutput on 4 axes" in str(error.value)
    for name in ("Deconvolution", "pool_type=sum", "=full", "mode=always", "novelty=1", "RNN"):
        assert name in str(error.value)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"net-0000.params": params({"other": WEIGHT})}, "lacks w, so it does not belong"),
        ({"net-0000.params": params({"w": WEIGHT[:1]})}, "has w in another shape"),
        ({"net-0000.params": params({"w": WEIGHT.astype(np.float16)})}, "weights in float16"),
        ({"net-0000.params": params({"w": WEIGHT})[:60]}, "cut short"),
        ({"net-symbol.json": '{"nodes": [{}]}'}, "cannot be read as an MXNet symbol"),
    ],
)
def test_files_that_are_damaged_or_do_not_match(tmp_path, files, message):
    with pytest.raises(BuildError, match=message):
        run(folder_of(tmp_path, checkpoint() | files), "net", None)


def served(side=8, kind="image/jpeg", labels="n01 cat\nn02 dog\n"):
    inputs = [{"data_name": "data", "data_shape": [0, 3, side, side]}]
    return {
        "signature.json": json.dumps({"inputs": inputs, "input_type": kind}),
        "synset.txt": labels,
    }


SERVICE = """
class Service:
    def preprocess(self, request):
        [h, w] = self.signature["inputs"][0]["data_shape"][2:]
        pixels = image.resize(image.read(request), w, h)
        return [image.transform_shape(pixels)]
"""
HELPERS = """
def resize(src, new_width, new_height, interp=2):
    return img.imresize(src, new_width, new_height, interp)
"""
STOCK = manifest(handler="mxnet_vision_service:handle") | {
    "mxnet_vision_service.py": SERVICE,
    "mxnet_utils/image.py": HELPERS,
}
ARCHIVE = checkpoint() | served() | STOCK


@pytest.mark.usefixtures("empty_cache")
class TestArchives:
    @pytest.mark.parametrize("form", ["zip", "tar", "folder", "symbol"])
    def test_the_stock_service_needs_no_settings(self, tmp_path, form):
        folder = folder_of(tmp_path / "net", ARCHIVE)
        source = {
            "zip": folder_of(tmp_path, {"a.mar": zipped(ARCHIVE)}) / "a.mar",
            "tar": tarball(tmp_path / "a.tgz", ARCHIVE, "net/"),
            "folder": folder,
            "symbol": folder / "net-symbol.json",
        }[form]
        spec = read(source)
        [photo] = spec.inputs
        assert (spec.name, spec.task, spec.engine) == ("net", "image_classifier", "onnxruntime")
        assert (photo.resize, photo.crop, photo.divide, photo.means) == ((8, 8), None, None, ())
        assert photo.interpolation == "opencv_bicubic"
        assert (spec.labels, spec.warnings) == (("n01 cat", "n02 dog"), ())
        assert [one.kind for one in load_arguments(str(source), None).models] == ["bundle"]
        assert "handler" not in draft_settings(source, None, tmp_path).text

    def test_the_users_keys_win_one_by_one(self, tmp_path):
        keys = {"input": {"order": "bgr"}, "normalize": {"means": [104, 117, 123]}}
        [photo] = read(folder_of(tmp_path / "net", ARCHIVE), **keys).inputs
        assert (photo.order, photo.resize, photo.stddevs) == ("bgr", (8, 8), (1, 1, 1))

    @pytest.mark.parametrize(
        "files",
        [
            manifest(handler="own:handle"),
            {"MAR-INF/MANIFEST.json": "{}", "MANIFEST.json": '{"Model": {"Service": "own.py"}}'},
            {"mxnet_vision_service.py": SERVICE.replace("(pixels)", "(pixels / 255)")},
            {"mxnet_vision_service.py": SERVICE.replace("(pixels)", "(normalize(pixels))")},
            {"mxnet_vision_service.py": SERVICE.replace("(request)", "(request, to_rgb=False)")},
            {"mxnet_vision_service.py": SERVICE.replace("w, h)", "w, h, 3)")},
            {"mxnet_utils/image.py": HELPERS.replace("interp=2", "interp=9")},
        ],
    )
    def test_another_service_needs_the_users_keys(self, tmp_path, files):
        folder = folder_of(tmp_path / "net", ARCHIVE | files)
        with pytest.raises(SettingsError, match="is Python code of its own"):
            read(folder)
        assert read(folder, handler="image_classifier").inputs[0].divide == 255

    def test_its_own_steps_are_a_doubt(self, tmp_path):
        edited = {"mxnet_vision_service.py": SERVICE.replace("(pixels)", "(pixels / 255)")}
        spec = read(folder_of(tmp_path / "net", ARCHIVE | edited), handler="image_classifier")
        assert [doubt.name for doubt in spec.doubts] == ["python_handler"]

    def test_a_signature_of_numbers(self, tmp_path):
        folder = folder_of(tmp_path / "net", checkpoint() | served(kind="application/json"))
        [given] = read(folder).inputs
        assert (given.encoding, given.shape) == ("list", (-1, 3, 8, 8))

    def test_which_epoch_is_taken(self, tmp_path, capsys):
        later = {f"net-{epoch:04}.params": params({"w": WEIGHT}) for epoch in (9, 10)}
        folder = folder_of(tmp_path / "net", checkpoint() | served() | later)
        read(folder / "net-symbol.json")
        assert "with net-0010.params (of 3 epochs)" in capsys.readouterr().err
        read(folder / "net-0009.params")
        assert "with net-0009.params" in capsys.readouterr().err
        read(folder_of(folder, STOCK))
        assert "with net-0000.params" in capsys.readouterr().err

    def test_half_a_checkpoint(self, tmp_path):
        for name, content in checkpoint().items():
            with pytest.raises(SettingsError, match=r"NNNN\.params"):
                read(folder_of(tmp_path / f"only {name}", {name: content}) / name)


def test_a_model_server_archive_answers_as_mxnet_does(zoo, workshop):
    data, expected = np.load(zoo / "legacy.npz").values()
    files = {file.name: file.read_bytes() for file in zoo.glob("legacy-*")}
    archive = zipped(files | served(35, labels="a\nb\nc\nd\ne") | manifest(modelName="legacy"))
    package = workshop.build("source: net.mar", files={"net.mar": archive})
    assert "as translated to ONNX (not with MXNet itself)" in told(package)

    Image.fromarray(data[0].transpose(1, 2, 0).astype(np.uint8)).save(photo := io.BytesIO(), "PNG")
    with workshop.start(package) as function:
        reply = function.invoke({"data": base64.b64encode(photo.getvalue()).decode()}).json()
    scores = {one["label"]: one["probability"] for one in reply["classes"]}
    assert scores == pytest.approx(dict(zip("abcde", expected[0], strict=True)), abs=1e-4)
