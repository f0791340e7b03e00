import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.support.skips import need
from torchcdk.local import FunctionDied, LocalFunction


@pytest.fixture
def layer(onnxruntime_package, tmp_path):
    with ZipFile(onnxruntime_package.layer.path) as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture
def manifest(layer):
    manifest = json.loads((layer / "model.ptc.json").read_text())
    need(manifest["tuned"] is not None, "this CPU has no tuned layout")
    return manifest


@pytest.fixture
def files_in_use(workshop, onnxruntime_package, layer, convnet, image):
    """Checks the function's answer, and gives the layer's files that it has mapped."""

    def run():
        with workshop.start(onnxruntime_package, env={"TORCHCDK_LAYER_DIR": str(layer)}) as fn:
            reply = fn.invoke({"data": image.tolist()}).json()
            maps = Path(f"/proc/{fn.pid}/maps").read_text().splitlines()
        assert reply["output"] == pytest.approx(convnet(image)[0].tolist(), abs=1e-5)
        assert reply["label"] == convnet(image).argmax()
        return {Path(line.split()[-1]).name for line in maps if str(layer) in line}

    return run


def test_the_cpu_that_built_the_tuned_file_maps_it(manifest, files_in_use):
    mapped = files_in_use()
    assert manifest["tuned"]["file"] in mapped
    assert "model.ptc" not in mapped


def test_a_file_tuned_for_another_cpu_is_never_opened(layer, manifest, files_in_use):
    tuned = manifest["tuned"]
    tuned["cpu_class"] = {"avx2": "avx512", "avx512": "avx2"}[tuned["cpu_class"]]
    (layer / "model.ptc.json").write_text(json.dumps(manifest))
    (layer / tuned["file"]).unlink()
    assert "model.ptc" in files_in_use()


def test_a_damaged_model_fails_the_start(workshop, onnxruntime_package, layer, manifest):
    path = layer / manifest["tuned"]["file"]
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with (
        pytest.raises(FunctionDied, match="damaged"),
        workshop.start(onnxruntime_package, env={"TORCHCDK_LAYER_DIR": str(layer)}) as fn,
    ):
        fn.invoke({})


def test_a_models_error_leaves_the_process_alive(workshop, onnxruntime_package, image):
    with workshop.start(onnxruntime_package) as fn:
        error = fn.invoke({"data": image[:, :, :1, :1].tolist()}).json()
        assert not fn.invoke({"data": image.tolist()}).failed
    assert error["errorType"] == "ModelError"
    assert "Conv" in error["errorMessage"]


def test_a_layer_built_for_the_other_engine_fails_the_start(onnxruntime_package, libtorch_package):
    packages = (onnxruntime_package, libtorch_package)
    for function, layer in (packages, reversed(packages)):
        with (
            pytest.raises(FunctionDied, match="cannot run"),
            LocalFunction(function.function.path, layer.layer.path, bundling="local") as fn,
        ):
            fn.invoke({})
