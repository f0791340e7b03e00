"""Builds layers in this process, which is far cheaper than a whole package."""

import io
import itertools
import json
import textwrap
import zipfile
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
import torch

from torchcdk.build.model_source import prepare_model
from torchcdk.container.job import LayerJob, LayerReport
from torchcdk.container.model import build_layer
from torchcdk.settings import load_settings


@dataclass
class Layer:
    folder: Path
    report: LayerReport

    @property
    def manifest(self):
        return json.loads((self.folder / "model.ptc.json").read_text())

    @property
    def text(self):
        return "\n".join(self.report.lines)

    def script(self):
        return torch.jit.load(self.folder / "model.ptc")

    def run_ort(self, *tensors, file="model.ptc"):
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.load_model_format", "ORT")
        session = onnxruntime.InferenceSession(self.folder / file, options)
        feed = {one.name: t.numpy() for one, t in zip(session.get_inputs(), tensors, strict=True)}
        return [torch.from_numpy(array) for array in session.run(None, feed)]


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
        return path

    def spec(self, settings, model=None):
        if isinstance(model, torch.nn.Module):
            torch.jit.script(model).save(self.folder / "model.pt")
            model = self.folder / "model.pt"
        return load_settings(self.write("settings.yaml", settings), source=model)

    def prepare(self, spec):
        folder = self.folder / f"prepared{next(self._numbers)}"
        folder.mkdir()
        return prepare_model(spec, folder)

    def build(self, settings, model=None, *, custom_handler=False):
        spec = self.spec(settings, model)
        file, name = self.prepare(spec)
        out = self.folder / f"layer{next(self._numbers)}"
        job = LayerJob(spec=spec, model=file, name=name, custom_handler=custom_handler)
        return Layer(out, build_layer(job, out))


def settings(shape, element="float", *, reply="{output: {type: double}}", **keys):
    """Settings with one list input."""
    lines = [f"input: {{type: {element}, shape: {shape}}}", f"return: {reply}"]
    return "\n".join([*lines, *(f"{key}: {value}" for key, value in keys.items())])


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def saved(value, save=torch.save, **options):
    file = io.BytesIO()
    save(value, file, **options)
    return file.getvalue()


def archive(members, **model):
    """A .mar, as torch-model-archiver lays it out."""
    manifest = {"runtime": "python", "model": {"modelName": "archived", **model}}
    return zipped({"MAR-INF/MANIFEST.json": json.dumps(manifest), **members})
