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

from tests.support.skips import need
from tests.support.workshop import BUILDER
from torchcdk.builder.archive import write_zip
from torchcdk.builder.check import check_function
from torchcdk.builder.job import PROBES, CheckJob, CheckReport, LayerJob, LayerReport
from torchcdk.builder.study import build_layer
from torchcdk.bundling.function import build_function
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import host_runs_functions
from torchcdk.codegen import generate_assets, libraries, main_file
from torchcdk.local import LocalFunction
from torchcdk.settings import load_settings
from torchcdk.sources.model_source import prepare_model


def doubts_of(*reports):
    """What would stop a whole build: the messages under each doubt's name."""
    found = {}
    for doubt in (doubt for report in reports for doubt in report.doubts):
        found[doubt.name] = f"{found.get(doubt.name, '')} {doubt.message}".strip()
    return found


@dataclass
class Layer:
    folder: Path
    report: LayerReport

    @property
    def manifest(self):
        return json.loads((self.folder / "model.ptc.json").read_text())

    @property
    def text(self):
        return "\n".join([*self.report.lines, *self.report.warnings, *self.doubts.values()])

    @property
    def doubts(self):
        return doubts_of(self.report)

    def script(self):
        return torch.jit.load(self.folder / "model.ptc")

    def run_ort(self, *tensors, file="model.ptc"):
        options = onnxruntime.SessionOptions()
        form = "ONNX" if self.manifest["tuned"] and file == "model.ptc" else "ORT"
        options.add_session_config_entry("session.load_model_format", form)
        session = onnxruntime.InferenceSession(self.folder / file, options)
        feed = {one.name: t.numpy() for one, t in zip(session.get_inputs(), tensors, strict=True)}
        return [torch.from_numpy(array) for array in session.run(None, feed)]


@dataclass
class Checked:
    layer: Layer
    report: CheckReport
    zips: tuple[Path, Path]

    @property
    def text(self):
        told = [*self.report.lines, *self.report.warnings, *doubts_of(self.report).values()]
        return "\n".join([self.layer.text, *told])

    @property
    def doubts(self):
        return doubts_of(self.layer.report, self.report)

    @property
    def warnings(self):
        """And doubts."""
        return (*self.layer.report.warnings, *self.report.warnings, *self.doubts.values())

    def ask(self, *requests):
        """The reply to one request, or a list of those to several."""
        with LocalFunction(*self.zips) as function:
            replies = [function.invoke(request).json() for request in requests]
        return replies if requests[1:] else replies[0]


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

    def build(self, settings, model=None, **handler):
        return self._layer(self.spec(settings, model), **handler)

    def checked(self, settings, model=None, *, edit_main=str, edit_layer=str):
        """A layer, checked with its real function. Settings of one shape share that function."""
        need(host_runs_functions(), "this starts the handler on this machine, without Docker")
        spec = self.spec(settings, model)
        layer = self._layer(spec)
        spec = spec.model_copy(
            update={"inputs": layer.report.inputs, "outputs": layer.report.outputs}
        )
        edit_layer(layer.folder)
        write_zip(layer.folder, archive := layer.folder.with_suffix(".zip"))
        function = build_function(
            Builder(BUILDER),
            {"main.cpp": edit_main(main_file(spec, s3_client=False)).encode()},
            assets=generate_assets(spec),
            libraries=libraries(spec, s3_client=False),
        )
        job = CheckJob(
            function_zip=function.path,
            layer_zip=archive,
            probes=layer.folder.with_suffix(".out") / PROBES,
            layer=layer.report,
            settings_name=spec.path.name,
            labels=spec.labels,
            quantized=bool(spec.quantize),
            tolerance=spec.tolerance,
        )
        return Checked(layer, check_function(job), (function.path, archive))

    def _layer(self, spec, **handler):
        file, name = self.prepare(spec)
        tree = self.folder / f"layer{next(self._numbers)}"
        (out := tree.with_suffix(".out")).mkdir()
        job = LayerJob(spec=spec, model=file, name=name, **handler)
        return Layer(tree, build_layer(job, tree, out))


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


def examples(bench, rows):
    """Writes rows as requests, and gives the value of the `examples` key."""
    bench.write("rows.jsonl", "".join(json.dumps({"data": row}) + "\n" for row in rows))
    return "rows.jsonl"


def onnx_file(bench, model, inputs, names, free=(), outputs=None):
    """As users export one, with the sizes of the axes `free` left open."""
    axes = {name: {axis: f"size{axis}" for axis in free} for name in names}
    path = bench.folder / "net.onnx"
    torch.onnx.export(
        model.eval(),
        inputs,
        path,
        input_names=names,
        output_names=outputs,
        dynamic_axes=axes,
        dynamo=False,
    )
    return path
