"""Hands a finished build to CDK, or placeholders when CDK skips bundling."""

from dataclasses import dataclass
from pathlib import Path

from aws_cdk import Stack
from aws_cdk import aws_ecr_assets as ecr_assets
from aws_cdk import aws_lambda as lambda_

from torchcdk.build import build_package
from torchcdk.build.options import Artifact, BuildOptions
from torchcdk.settings import Spec
from torchcdk.target import TARGET

_PLACEHOLDER = Artifact(Path(__file__).with_name("placeholder"), "placeholder", 0)


@dataclass(frozen=True)
class Assets:
    code: lambda_.Code
    layer: lambda_.Code | None
    """None for an image, which holds the model itself."""
    code_key: str
    model_key: str
    spec: Spec
    """As it was built, if it was."""
    peak_bytes: int | None


def stage_assets(stack: Stack, spec: Spec, options: BuildOptions) -> Assets:
    function = layer = _PLACEHOLDER
    peak = None
    if stack.bundling_required:
        package = build_package(spec, options)
        function, layer = package.image or package.function, package.layer
        spec, peak = package.spec, package.report.peak_bytes
    if options.packaging == "image":
        image = lambda_.Code.from_asset_image(
            str(function.path), platform=ecr_assets.Platform.custom(TARGET.docker_platform)
        )
        return Assets(image, None, function.key, layer.key, spec, peak)
    return Assets(_keyed(function), _keyed(layer), function.key, layer.key, spec, peak)


def _keyed(artifact: Artifact) -> lambda_.Code:
    """Under the hash of its inputs, so CDK reads no zip and two machines agree."""
    return lambda_.Code.from_asset(str(artifact.path), asset_hash=artifact.key)
