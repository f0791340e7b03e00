"""Builds with the builder in this process, where a test can look into it and patch it."""

import io
import itertools
import json
import textwrap
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import onnxruntime
import pytest
import torch

from tests.support.skips import need
from tests.support.workshop import BUILDER
from torchcdk.builder import __main__ as builder_main
from torchcdk.builder.job import CheckReport, LayerReport
from torchcdk.bundling import BuildOptions, build_package, function
from torchcdk.bundling.layer import build_layer
from torchcdk.bundling.toolchain.launcher import Builder
from torchcdk.bundling.toolchain.routes import HostRoute, host_runs_functions
from torchcdk.cache.store import cache_dir
from torchcdk.codegen import main_file
from torchcdk.doubts import DoubtName
from torchcdk.local import start_zips
from torchcdk.sandbox import unzip
from torchcdk.settings import load_settings
from torchcdk.sources.opening import resolve
from torchcdk.zips import write_zip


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
        if self.report.quantize != "none":
            options.register_custom_ops_library(str(function.compile_kernels(Builder(BUILDER))))
        form = "ONNX" if self.manifest["tuned"] and file == "model.ptc" else "ORT"
        options.add_session_config_entry("session.load_model_format", form)
        session = onnxruntime.InferenceSession(self.folder / file, options)
        feed = {one.name: t.numpy() for one, t in zip(session.get_inputs(), tensors, strict=True)}
        return [torch.from_numpy(array) for array in session.run(None, feed)]


@dataclass
class Checked:
    layer: Layer
    report: CheckReport
    zips: tuple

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
        with start_zips(*self.zips) as running:
            replies = [running.invoke(request).json() for request in requests]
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
        return resolve(self._settings(settings, model))

    def build(self, settings, model=None, *, custom_handler=False):
        spec = self.spec(settings, model)
        with self._in_this_process():
            built = build_layer(
                Builder(BUILDER), spec, custom_handler=custom_handler, rebuild=False
            )
        return self._layer(*built)

    def checked(self, settings, model=None, *, edit_main=str, edit_layer=str):
        """A whole package. Its doubts are all accepted, so that a test can read them."""
        need(host_runs_functions(), "this starts the handler on this machine, without Docker")
        given = self._settings(settings, model).choosing(accept=list(get_args(DoubtName)))

        def edited_zip(folder, target):
            edit_layer(folder)
            write_zip(folder, target)

        with self._in_this_process() as patch:
            patch.setattr(builder_main, "write_zip", edited_zip)
            patch.setattr(function, "main_file", lambda *a, **k: edit_main(main_file(*a, **k)))
            package = build_package(resolve(given), BuildOptions(builder=BUILDER))
        zips = package.function.parts, package.layer.path
        return Checked(self._layer(package.layer, package.found), package.checked, zips)

    def _settings(self, settings, model):
        if isinstance(model, torch.nn.Module):
            torch.jit.script(model).save(self.folder / "model.pt")
            model = self.folder / "model.pt"
        return load_settings(self.write("settings.yaml", settings), source=model)

    def _layer(self, artifact, report):
        unzip(artifact.path, folder := self.folder / f"layer{next(self._numbers)}")
        return Layer(folder, report)

    @contextmanager
    def _in_this_process(self):
        """A test may have patched the builder, so only what is compiled is shared."""
        shared = str(cache_dir())

        def sharing(compile_it):
            def compile_shared(_, *arguments, **options):
                with pytest.MonkeyPatch.context() as inner:
                    inner.setenv("TORCHCDK_CACHE_DIR", shared)
                    inner.setattr(Builder, "carry_out", carry_out)
                    return compile_it(Builder(BUILDER), *arguments, **options)

            return compile_shared

        carry_out = Builder.carry_out
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TORCHCDK_CACHE_DIR", str(self.folder / f"cache{next(self._numbers)}"))
            for name in ("compile_program", "compile_kernels"):
                patch.setattr(function, name, sharing(getattr(function, name)))
            patch.setattr(Builder, "route", property(lambda _: HostRoute()))
            patch.setattr(Builder, "carry_out", lambda _, title, order: builder_main.main(order))
            yield patch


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
