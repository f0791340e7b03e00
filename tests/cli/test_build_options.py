"""Commands and test helpers can ask for the very build that a stack deploys."""

from pathlib import Path

import pytest

from torchcdk.bundling import BuildOptions
from torchcdk.cli import main
from torchcdk.errors import BuildError
from torchcdk.testing import local_function


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """The options of each build, which goes no further."""
    builds = []

    def build_models(specs, options):
        builds.append(options)
        raise BuildError("stopped")

    monkeypatch.chdir(tmp_path)
    for user in ("cli.package", "cli.smoke", "cli.invoke", "cli.serve", "testing.function"):
        monkeypatch.setattr(f"torchcdk.{user}.build_models", build_models)
    Path("s.yaml").write_text("handler: image_classifier")
    return builds


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("package s.yaml --destination out --s3-client", {"s3_client": True}),
        ("smoke s.yaml --record r.json --s3-client", {"s3_client": True}),
        ("smoke s.yaml --record r.json --package image", {"packaging": "image"}),
        ("package s.yaml --destination out --rebuild", {"rebuild": True}),
        ("smoke s.yaml --record r.json --rebuild", {"rebuild": True}),
        ("invoke s.yaml {} --rebuild", {"rebuild": True}),
        ("serve s.yaml --port 0 --rebuild", {"rebuild": True}),
        ("invoke s.yaml {} --package image", {"packaging": "image"}),
        ("serve s.yaml --port 0 --package image", {"packaging": "image"}),
    ],
)
def test_a_command(asked, command, expected):
    assert main(command.split()) == 1
    assert asked == [BuildOptions(**expected, any_size=command.startswith(("invoke", "serve")))]


def test_local_function(asked):
    with pytest.raises(BuildError, match="stopped"):
        local_function("s.yaml", package="image", s3_client=True)
    assert asked == [BuildOptions(packaging="image", s3_client=True)]
