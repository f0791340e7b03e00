"""A model that several builds share is made again only once."""

import pytest
from aws_cdk import App, Stack

from torchcdk import TorchFunction
from torchcdk.cli import main
from torchcdk.constructs import assets
from torchcdk.errors import BuildError


@pytest.fixture
def rebuilds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.yaml").write_text("handler: image_classifier\nsource: a.pt")
    return []


def test_tune_rebuilds_for_its_first_candidate(rebuilds, monkeypatch):
    def build_package(spec, options):
        rebuilds.append(options.rebuild)
        raise BuildError("stopped")

    monkeypatch.setattr("torchcdk.tune.comparison.build_package", build_package)
    assert main(["tune", "s.yaml", "--rebuild"]) == 1
    assert rebuilds[:2] == [True, False]
    assert sum(rebuilds) == 1


def test_a_synth_rebuilds_each_model_once(rebuilds, monkeypatch, tmp_path):
    def stage_assets(stack, spec, options):
        rebuilds.append(options.rebuild)
        return assets.stage_assets(without_bundling, spec, options)

    def add(value, source):
        monkeypatch.setenv("TORCHCDK_REBUILD", value)
        TorchFunction(Stack(app, f"S{len(rebuilds)}"), "F", settings="s.yaml", source=source)

    without_bundling = Stack(App(context={"aws:cdk:bundling-stacks": []}), "Other")
    app = App(outdir=str(tmp_path / "out"))
    monkeypatch.setattr("torchcdk.constructs.function.stage_assets", stage_assets)
    for value, source in [("1", "a.pt"), ("1", "a.pt"), ("1", "b.pt"), ("0", "c.pt")]:
        add(value, source)
    assert rebuilds == [True, False, True, False]
    with pytest.raises(BuildError, match="TORCHCDK_REBUILD is 'maybe'"):
        add("maybe", "d.pt")
