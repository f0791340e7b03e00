"""Hands a finished build to CDK, or placeholders when there is nothing to build."""

from dataclasses import dataclass

from aws_cdk import Stack
from aws_cdk import aws_ecr_assets as ecr_assets
from aws_cdk import aws_lambda as lambda_

from torchcdk.bundling import build_package
from torchcdk.bundling.options import Artifact, BuildOptions
from torchcdk.constructs.placeholder import KEY, PlaceholderImage, PlaceholderZip
from torchcdk.constructs.source import Model
from torchcdk.settings import Spec
from torchcdk.sources.script.runs import one_build
from torchcdk.target import TARGET


@dataclass(frozen=True, kw_only=True)
class Assets:
    code: lambda_.Code
    layer: lambda_.Code | None
    """None for an image, which holds the model itself."""
    spec: Spec
    """As it was built, if it was."""
    code_key: str = KEY
    model_key: str = KEY
    model_bytes: int = 0
    peak_bytes: int | None = None


def stage_assets(stack: Stack, model: Model, options: BuildOptions) -> Assets:
    is_image = options.packaging == "image"
    if model.pending or not stack.bundling_required:
        if is_image:
            return Assets(code=PlaceholderImage(), layer=None, spec=model.spec)
        return Assets(code=PlaceholderZip(), layer=PlaceholderZip(), spec=model.spec)

    with one_build(stack.node.root):  # so that all its stages deploy the same model
        package = build_package(model.spec, options)
    function = package.image or package.function
    return Assets(
        code=_image(function) if is_image else _keyed(function),
        layer=None if is_image else _keyed(package.layer),
        spec=package.spec,
        code_key=function.key,
        model_key=package.layer.key,
        model_bytes=package.layer.unzipped_bytes,
        peak_bytes=package.report.peak_bytes,
    )


def _image(context: Artifact) -> lambda_.Code:
    platform = ecr_assets.Platform.custom(TARGET.docker_platform)
    return lambda_.Code.from_asset_image(str(context.path), platform=platform)


def _keyed(artifact: Artifact) -> lambda_.Code:
    """Under the hash of its inputs, so CDK reads no zip and two machines agree."""
    return lambda_.Code.from_asset(str(artifact.path), asset_hash=artifact.key)
