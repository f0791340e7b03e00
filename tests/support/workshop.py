"""Builds and starts real packages for tests."""

import textwrap
from pathlib import Path

from torchcdk.bundling import BuilderOptions, BuildOptions, build_package
from torchcdk.bundling.toolchain.routes import host_runs_functions
from torchcdk.local import start_package
from torchcdk.sources.opening import load_spec

ROOT = Path(__file__).parents[2]
BUILDER = BuilderOptions(bundling="local" if host_runs_functions() else "docker")


def told(package):
    """The lines of its build's reports."""
    return "\n".join((*package.found.lines, *package.checked.lines))


class Workshop:
    def __init__(self, tmp_path_factory):
        self._folders = tmp_path_factory

    def settings(self, text, model=None, files=None):
        """A folder with settings.yaml. `model` is a torch module to script, or a model's path."""
        folder = self._folders.mktemp("settings")
        text = textwrap.dedent(text).strip() + "\n"
        if isinstance(model, Path):
            text += f"source: {model.as_posix()}\n"
        elif model is not None:
            import torch

            torch.jit.script(model).save(folder / "model.pt")
            text += "source: model.pt\n"
        for name, content in {**(files or {}), "settings.yaml": text}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / "settings.yaml"

    def build(self, text, model=None, files=None, **options):
        return self.build_file(self.settings(text, model, files), **options)

    def build_file(self, settings, **options):
        return build_package(load_spec(settings), BuildOptions(**{"builder": BUILDER, **options}))

    def start(self, package, env=None):
        return start_package(package, env)
