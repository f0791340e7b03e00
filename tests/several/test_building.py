"""Listed models are built alone, on one engine, and are weighed together."""

import json
import zipfile

import pytest
import torch

from tests.several.listed import ROWS, TEXT, build, embedding, near, output, price
from tests.support.builder_python import run_in_builder
from torchcdk.bundling import sizes
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.cli import main
from torchcdk.errors import BuildError
from torchcdk.testing.smoke import record_replies

ROW = {"input": {"type": "float", "shape": [-1, 3]}, "return": {"output": {"type": "float"}}}


def listing(workshop, more="engine: onnxruntime", **models):
    """Each of `models` is a module, or that and more keys."""
    given = {name: one if isinstance(one, tuple) else (one, {}) for name, one in models.items()}
    entries = {name: ROW | {"source": f"{name}.pt"} | keys for name, (_, keys) in given.items()}
    settings = workshop.settings(f"{more}\nmodels: {json.dumps(entries)}")
    for name, (model, _) in given.items():
        torch.jit.script(model).save(settings.with_name(f"{name}.pt"))
    return settings


def test_new_weights_for_one_convert_that_one_and_compile_nothing(workshop, monkeypatch):
    settings = listing(workshop, kept=ROWS, new=torch.nn.Linear(3, 2))
    before = build(settings)
    torch.seed()
    torch.jit.script(changed := torch.nn.Linear(3, 2)).save(settings.with_name("new.pt"))
    jobs, order = [], Builder.order

    def watch(builder, title, job, *rest):
        jobs.append((job["kind"], job.get("name")))
        return order(builder, title, job, *rest)

    monkeypatch.setattr(Builder, "order", watch)
    after = build(settings)
    assert jobs == [("layer", "new"), ("check", None), ("joint check", None)]
    assert (after.function.key, after.layer.key != before.layer.key) == (before.function.key, True)
    with workshop.start(after) as function:
        reply = function.invoke({"model": "new", "data": [[1, 2, 3]]}).json()
    torch.testing.assert_close(torch.tensor(reply["output"]), changed(torch.tensor([1.0, 2, 3])))


def test_one_that_needs_libtorch_takes_the_others_with_it(workshop):
    package = build(listing(workshop, "engine: auto", plain=ROWS, odd=(ROWS, {"explain": True})))
    assert [one.spec.engine for one in package.models] == ["libtorch", "libtorch"]
    with workshop.start(package) as function:
        for name in ("plain", "odd"):
            assert function.invoke({"model": name, "data": [[1, 2, 3]]}).json() == output([1, 2, 3])


def test_two_that_need_other_engines_are_named(workshop):
    keys = {"quantize": "int16", "tolerance": 1}
    settings = listing(workshop, "engine: auto", small=(ROWS, keys), odd=(ROWS, {"explain": True}))
    with pytest.raises(BuildError, match="small runs only on onnxruntime, and odd only on libt"):
        build(settings)


def test_a_model_that_fails_its_build_is_named(workshop):
    with pytest.raises(BuildError, match=r"^The model bad: "):
        build(listing(workshop, kept=ROWS, bad=torch.nn.Linear(4, 2)))


def test_an_input_cannot_have_the_fields_name(workshop):
    named = {"input": ROW["input"] | {"name": "model"}}
    with pytest.raises(BuildError, match="bad has an input or a column named `model`"):
        build(listing(workshop, bad=(ROWS, named)))


def test_sizes_count_together(listed_settings, listed_package, monkeypatch):
    total = listed_package.function.unzipped_bytes + listed_package.layer.unzipped_bytes
    layers = [one.layer.unzipped_bytes for one in listed_package.models]
    assert listed_package.layer.unzipped_bytes == sum(layers)
    monkeypatch.setattr(sizes, "ZIP_LIMIT_BYTES", total)
    with pytest.raises(BuildError, match=r"(?s)do not fit on Lambda together: embed takes.*own"):
        build(listed_settings, s3_client=True)


def test_memory_counts_together(workshop):
    def heavy(seed):
        torch.manual_seed(seed)
        layers = torch.nn.Linear(3, 2048), torch.nn.Linear(2048, 2048), torch.nn.Linear(2048, 2)
        return torch.nn.Sequential(*layers)

    package = build(listing(workshop, one=heavy(0), two=heavy(1)))
    alone = max(one.checked.peak_bytes for one in package.models)
    assert package.checked.peak_bytes > alone + 0.8 * 4 * 2048**2


def test_the_zips_name_each_file_once(listed_package):
    for path in (listed_package.function.path, listed_package.layer.path):
        with zipfile.ZipFile(path) as archive:
            assert len(set(archive.namelist())) == len(archive.namelist())


def test_a_smoke_test_asks_each(listed_package):
    cases = record_replies(listed_package, "local").cases
    assert [json.loads(case.request)["model"] for case in cases] == list(
        listed_package.models.names
    )


def test_invoke_takes_a_name(listed_settings, capfd):
    def invoke(*arguments):
        status = main(["invoke", str(listed_settings), "--bundling", "local", *arguments])
        printed = capfd.readouterr()
        return json.loads(printed.out) if status == 0 else printed.err

    assert invoke("--model", "embed", TEXT) == {"embedding": embedding()}
    assert invoke("--model", "cars", '{"age": 3, "model": "golf"}')["prediction"] == price(3, 1, 0)
    assert invoke('{"model": "rows", "data": [[1, 2, 3]]}') == output([1, 2, 3])
    assert "--model is needed. Give one of the models: embed, rerank" in invoke(TEXT)
    assert "--model is 'embd'" in invoke("--model", "embd", TEXT)


NMS = """
import sys, torch, torchvision

class Kept(torch.nn.Module):
    def forward(self, boxes):
        return torchvision.ops.nms(boxes, boxes[:, 0], 0.5)

torch.jit.trace(Kept(), torch.rand(3, 4)).save(sys.argv[1])
print(Kept()(torch.tensor([[0, 0, 4, 4], [0.1, 0, 4, 4], [8, 8, 9, 9]])).tolist())
"""


def test_two_models_may_both_call_torchvisions_operators(workshop, tmp_path):
    expected = run_in_builder(NMS, tmp_path / "kept.pt")
    entry = {"source": str(tmp_path / "kept.pt"), "input": {"type": "float", "shape": [3, 4]}}
    entry["return"] = {"output": {"type": "long"}}
    settings = workshop.settings(json.dumps({"models": {"one": entry, "two": entry}}))
    with workshop.start(build(settings)) as function:
        for name in ("one", "two"):
            request = {"model": name, "data": [[0, 0, 4, 4], [0.1, 0, 4, 4], [8, 8, 9, 9]]}
            assert function.invoke(request).json() == {"output": expected}


@pytest.mark.slow
def test_two_compiled_models_keep_their_own_weights(workshop, tmp_path):
    models = {"one": ROWS, "two": torch.nn.Linear(3, 2)}
    entries = {}
    for name, model in models.items():
        torch.export.save(torch.export.export(model, (torch.ones(1, 3),)), tmp_path / f"{name}.pt2")
        entries[name] = ROW | {"source": str(tmp_path / f"{name}.pt2")}
        entries[name]["input"] = {"type": "float", "shape": [1, 3]}
    with workshop.start(build(workshop.settings(json.dumps({"models": entries})))) as function:
        for name, model in models.items():
            reply = function.invoke({"model": name, "data": [[1, 2, 3]]}).json()
            assert reply["output"] == near(model(torch.tensor([1.0, 2, 3])))
