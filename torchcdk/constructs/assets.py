"""Hands a finished build to CDK, or placeholders when there is nothing to build."""

from dataclasses import dataclass

from aws_cdk import Stack
from aws_cdk import aws_ecr_assets as ecr_assets
from aws_cdk import aws_lambda as lambda_

from torchcdk.bundling import build_models
from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.results import Artifact, FunctionCode, FunctionPackage
from torchcdk.constructs.placeholder import KEY, PlaceholderImage, PlaceholderZip
from torchcdk.constructs.source import PinnedModel
from torchcdk.lineup import Lineup
from torchcdk.sources.opening import opens_at_once, resolve
from torchcdk.sources.script.runs import one_build
from torchcdk.target import TARGET


@dataclass(frozen=True, kw_only=True)
class Assets:
    code: lambda_.Code
    layer: lambda_.Code | None
    """None for an image, which holds the model itself."""
    package: FunctionPackage | None = None
    """None for placeholders."""
    code_key: str = KEY
    model_key: str = KEY


def stage_assets(stack: Stack, models: Lineup[PinnedModel], options: BuildOptions) -> Assets:
    is_image = options.packaging == "image"
    if any(model.pending for model in models) or not stack.bundling_required:
        for model in models:
            if not model.pending and opens_at_once(model.settings):
                resolve(model.settings)  # so that a snapshot test finds their mistakes too
        if is_image:
            return Assets(code=PlaceholderImage(), layer=None)
        return Assets(code=PlaceholderZip(), layer=PlaceholderZip())

    with one_build(stack.node.root):  # so that all its stages deploy the same model
        package = build_models(models.map(lambda model: resolve(model.settings)), options)
    function = package.image or package.function
    return Assets(
        code=_image(package.image) if package.image else _keyed(package.function),
        layer=None if is_image else _keyed(package.layer),
        package=package,
        code_key=function.key,
        model_key=package.layer.key,
    )


def _image(context: Artifact) -> lambda_.Code:
    platform = ecr_assets.Platform.custom(TARGET.docker_platform)
    return lambda_.Code.from_asset_image(str(context.path), platform=platform)


def _keyed(artifact: Artifact | FunctionCode) -> lambda_.Code:
    """Under the hash of its inputs, so CDK reads no zip and two machines agree."""
    return lambda_.Code.from_asset(str(artifact.path), asset_hash=artifact.key)
