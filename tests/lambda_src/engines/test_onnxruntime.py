import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from torchcdk.lambda_cpu import as_on_lambda
from torchcdk.local import FunctionDied, start_zips


@pytest.fixture
def layer(onnxruntime_package, tmp_path):
    with ZipFile(onnxruntime_package.layer.path) as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture
def start(workshop, onnxruntime_package, layer):
    return lambda env: workshop.start(
        onnxruntime_package, {"TORCHCDK_LAYER_DIR": str(layer), **env}
    )


def test_lambdas_cpu_maps_only_the_tuned_file(start, layer, convnet, image, tmp_path_factory):
    env = as_on_lambda(tmp_path_factory.mktemp("cpu"))
    with start(env or {}) as function:
        reply = function.invoke({"data": image.tolist()}).json()
        maps = Path(f"/proc/{function.pid}/maps").read_text().splitlines()
    assert reply["output"] == pytest.approx(convnet(image)[0].tolist(), abs=1e-5)
    mapped = {Path(line.split()[-1]).name for line in maps if str(layer) in line}
    assert ("model.ptc" in mapped) == (env is None)


def test_a_file_tuned_for_another_cpu_is_not_run(start, layer, convnet, image):
    manifest = json.loads((layer / "model.ptc.json").read_text())
    manifest["tuned"]["cpu_class"] = "neon"
    (layer / "model.ptc.json").write_text(json.dumps(manifest))
    with start({}) as function:
        assert function.invoke({"data": image.tolist()}).json()["label"] == convnet(image).argmax()
        assert "Using the portable model" in function.log


@pytest.mark.parametrize("env", [{}, {"TORCHCDK_TUNED": "0"}])
def test_damaged_weights_fail_the_start(start, layer, env):
    content = bytearray((layer / "model.ptc.avx2").read_bytes())
    content[len(content) // 2] ^= 1
    (layer / "model.ptc.avx2").write_bytes(content)
    with pytest.raises(FunctionDied, match="damaged"), start(env) as function:
        function.invoke({})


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
            start_zips(function.function.path, layer.layer.path, bundling="local") as fn,
        ):
            fn.invoke({})
