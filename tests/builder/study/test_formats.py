"""Telling model files apart, and refusing those that cannot be served."""

import io
import json
import subprocess
import sys
import zipfile

import pytest
import torch
from safetensors.torch import save
from torch import nn

from tests.support.layers import saved, settings, zipped
from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format

LINEAR = settings("[1, 4]")


def edited(archive, edit):
    with zipfile.ZipFile(io.BytesIO(archive)) as old:
        return zipped({name: edit(name, old.read(name)) for name in old.namelist()})


class Sine(nn.Module):
    def forward(self, x):
        return torch.sin(x)


class OnGpu(nn.Module):
    def forward(self, x):
        return x.to("cuda")


def script_calling(operator):
    script = saved(torch.jit.script(Sine()), torch.jit.save)
    return edited(script, lambda _, data: data.replace(b"torch.sin", operator))


def package(library=b"", **metadata):
    folder = "net/data/aotinductor/model"
    return zipped({f"{folder}/a.so": library, f"{folder}/a_metadata.json": json.dumps(metadata)})


WEIGHTS = {"weight": torch.zeros(2)}
REFUSED = {
    "state_dict": (saved(WEIGHTS), "a PyTorch checkpoint.*`model_file`"),
    "old state_dict": (saved(WEIGHTS, _use_new_zipfile_serialization=False), "checkpoint"),
    "safetensors": (save(WEIGHTS), "a safetensors file.*`model_file`"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "bare library": (b"\x7fELF\x02\x01\x01" + bytes(30), "shared library.*torch.export.save"),
    "cut short": (saved(WEIGHTS)[:200], "damaged zip.*cut short"),
    "empty": (b"", "is empty"),
    "web page": (b"<!DOCTYPE html>", "not a model in any known format"),
    "torchvision": (script_calling(b"ops.torchvision.nms"), "torchvision::nms.*ONNX"),
    "newer operator": (script_calling(b"torch.novelty"), "aten::novelty.*newer torch"),
    "newer file": (
        edited(script_calling(b"torch.sin"), lambda n, d: b"99\n" if n.endswith("version") else d),
        "newer one.*or an earlier release",
    ),
    "neuron": (script_calling(b"ops.neuron.forward_v2"), "AWS Neuron"),
    "tensorrt": (script_calling(b"ops.tensorrt.execute_engine"), "only on a GPU"),
    "fixed device": (saved(torch.jit.script(OnGpu()), torch.jit.save), "only on a GPU"),
    "gpu package": (package(AOTI_DEVICE_KEY="cuda"), "only on a GPU"),
    "avx512 package": (package(AOTI_CPU_ISA="AVX512"), "promises only AVX2"),
    "mac package": (package(AOTI_PLATFORM="darwin", AOTI_MACHINE="arm64"), "darwin arm64"),
    "glibc package": (package(b"GLIBC_2.2.5\0GLIBC_2.38\0"), r"needs glibc 2\.38"),
    "broken package": (package(AOTI_DEVICE_KEY="cpu"), "only with the torch that compiled it"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_file_that_cannot_be_served_is_named_with_the_way_out(bench, kind):
    content, message = REFUSED[kind]
    with pytest.raises(BuildError, match=message):
        bench.build(LINEAR, bench.write("net.bin", content))


@pytest.fixture(scope="module")
def program():
    return saved(torch.export.export(Sine(), (torch.zeros(1, 4),)), torch.export.save)


def test_a_format_is_known_by_content_and_not_by_name(bench, program):
    assert detect_format(bench.write("net.onnx", program)) is ModelFormat.EXPORTED
    script = script_calling(b"torch.sin")
    assert detect_format(bench.write("net.pt2", script)) is ModelFormat.TORCHSCRIPT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"torch.ops.aten.sin.default", b"torch.ops.torchvision.nms.default", "torchvision::nms"),
        (b'"major": ', b'"major": 9', "newer one"),
    ],
)
def test_an_exported_program_that_cannot_load_says_why(bench, program, old, new, message):
    source = bench.write("net.pt2", edited(program, lambda _, data: data.replace(old, new)))
    with pytest.raises(BuildError, match=message):
        bench.build(LINEAR, source)


def test_an_exported_programs_shape_and_type_must_match(bench, program):
    source = bench.write("net.pt2", program)
    with pytest.raises(BuildError, match=r"float \[1, 5\]"):
        bench.build(settings("[1, 5]"), source)
    with pytest.raises(BuildError, match="its input x is float"):
        bench.build(settings("[1, 4]", "double"), source)
    with pytest.raises(BuildError, match="`explain` needs them"):
        bench.build(settings("[1, 4]", explain=True), source)


def test_a_missing_model_is_reported(bench):
    with pytest.raises(BuildError, match=r"`source` names .*absent\.pt, which does not exist"):
        bench.build(LINEAR, bench.folder / "absent.pt")
    with pytest.raises(BuildError, match="names no model"):
        bench.build(LINEAR)


@pytest.mark.parametrize(
    ("module", "absent"), [("sources.file", "torch"), ("builder.study", "onnxruntime")]
)
def test_heavy_libraries_are_not_imported_without_need(module, absent):
    code = f"import sys, torchcdk.{module}; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_package_that_says_avx2_but_has_avx512_code_is_refused(bench):
    source = bench.write("add.c", "void add(float *a) { for (int i = 0; i < 16; i++) a[i] += 1; }")
    flags = ["-O3", "-shared", "-mavx512f", "-mprefer-vector-width=512"]
    subprocess.run(["cc", *flags, source, "-o", bench.folder / "add.so"], check=True)
    file = package((bench.folder / "add.so").read_bytes(), AOTI_CPU_ISA="AVX2")
    with pytest.raises(BuildError, match="has AVX-512 or VNNI instructions"):
        bench.build(LINEAR, bench.write("net.pt2", file))
