"""A model and its settings as a Lambda function."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from aws_cdk import Duration, RemovalPolicy, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from torchcdk.build.options import BuilderOptions, BuildOptions, Bundling, Packaging
from torchcdk.constructs.assets import stage_assets
from torchcdk.constructs.checks import check_memory, check_options, check_peak
from torchcdk.constructs.rollout import Rollout
from torchcdk.errors import BuildError, TorchCdkError
from torchcdk.settings import Spec, load_settings


class TorchFunction(lambda_.Function):
    """A native function that serves one model. It is built during synth, and cached.

    Args:
        settings: The settings file, or its keys as a mapping. Like CDK's own paths, the file and a
            mapping's paths are relative to where the app runs. A repository needs none.
        source: A model file, a Hugging Face repository's folder or a pinned address, in place of
            the settings' `source` or `export`.
        handler_dir: A folder of hand-edited C++. Default: the generated handler.
        package: "zip", with the model in a layer, or "image". Default: "zip".
        bundling: "docker" or "local". Default: "auto", which is Docker where it answers.
        s3_client: Link the S3 client, which queues, buckets and bulk scoring need. Default: False.
        rollout: Serve from a `live` alias, and how to move it. Default: no alias.
        memory_size: In MB. Default: 1,769, which buys one whole core.
        timeout: Default: 30 seconds.
        role: Default: a role that may only write to the function's log group.
        log_group: Default: a new one that keeps a month.
        options: Any other option of `aws_lambda.Function` but `runtime`, `handler` and `code`.
    """

    spec: Spec
    handler_dir: Path | None
    s3_client: bool
    model_layer: lambda_.LayerVersion | None
    """None for an image."""
    live: lambda_.Alias | None
    """None without a rollout."""

    def __init__(
        self,
        scope: Construct,
        construct_id: str,
        *,
        settings: str | Path | Mapping[str, Any] | None = None,
        source: str | Path | None = None,
        handler_dir: str | Path | None = None,
        package: Packaging = "zip",
        bundling: Bundling = "auto",
        s3_client: bool = False,
        rollout: Rollout | None = None,
        memory_size: int = 1769,
        timeout: Duration | None = None,
        role: iam.IRole | None = None,
        log_group: logs.ILogGroup | None = None,
        **options: Any,
    ) -> None:
        path = f"{scope.node.path}/{construct_id}"
        build = BuildOptions(
            builder=BuilderOptions(bundling=bundling),
            packaging=package,
            handler_dir=Path(handler_dir).resolve() if handler_dir else None,
            s3_client=s3_client,
        )
        check_options(path, build, options)
        if not (settings or source):
            raise TorchCdkError(
                f'{path}: give settings=FILE, or a repository as source="hf://OWNER/NAME@COMMIT".'
            )
        spec = load_settings(settings or {}, source=source)
        check_memory(path, spec, build, memory_size)
        build = replace(build, rebuild=_needs_rebuild(scope, spec))
        assets = stage_assets(Stack.of(scope), spec, build)
        check_memory(path, assets.spec, build, memory_size)  # `engine: auto` has now chosen
        check_peak(path, assets.peak_bytes, memory_size)

        # The function takes these as arguments, so they cannot be its children.
        log_group = log_group or logs.LogGroup(
            scope,
            f"{construct_id}Logs",
            retention=options.pop("log_retention", None) or logs.RetentionDays.ONE_MONTH,
            removal_policy=options.pop("log_removal_policy", None),
        )
        role = role or _bare_role(scope, f"{construct_id}Role", in_vpc=bool(options.get("vpc")))
        log_group.grant_write(role)

        is_zip = package == "zip"
        super().__init__(
            scope,
            construct_id,
            code=assets.code,
            runtime=lambda_.Runtime.PROVIDED_AL2023 if is_zip else lambda_.Runtime.FROM_IMAGE,
            handler="bootstrap" if is_zip else lambda_.Handler.FROM_IMAGE,
            memory_size=memory_size,
            timeout=timeout or Duration.seconds(30),
            role=role,
            log_group=log_group,
            **options,
        )
        self.spec = spec
        self.handler_dir = build.handler_dir
        self.s3_client = s3_client
        self.model_layer = self._add_model_layer(assets.layer) if assets.layer else None
        if self.model_layer:
            # Without a feature flag, CDK's version hash overlooks what is inside a layer.
            self.invalidate_version_based_on(assets.model_key)
        if rollout:
            # New inputs can compile to the same bytes. CloudFormation would then be asked for a
            # new version of an unchanged function, which fails the deployment.
            self.add_environment("TORCHCDK_BUILD", assets.code_key)
            if _removal_policy(options.get("current_version_options")) is None:
                self.current_version.apply_removal_policy(RemovalPolicy.RETAIN)
        self.live = rollout.bind(self) if rollout else None

    @property
    def target(self) -> lambda_.IFunction:
        """What callers should invoke: the `live` alias if there is one, else the function."""
        return self.live or self

    def _add_model_layer(self, code: lambda_.Code) -> lambda_.LayerVersion:
        """Old versions stay, since a stack that rolls back attaches one again."""
        layer = lambda_.LayerVersion(
            self,
            "Model",
            code=code,
            description="A model, packaged by torchcdk",
            removal_policy=RemovalPolicy.RETAIN,
        )
        self.add_layers(layer)
        return layer


def _needs_rebuild(scope: Construct, spec: Spec) -> bool:
    """Once for each model of an app, so that all its stages deploy the same one."""
    value = os.environ.get("TORCHCDK_REBUILD", "")
    if value.lower() in ("", "0", "false"):
        return False
    if value.lower() not in ("1", "true"):
        raise BuildError(f"TORCHCDK_REBUILD is {value!r}. Set it to 1, or to 0.")
    built = (
        other.spec
        for other in scope.node.root.node.find_all()
        if isinstance(other, TorchFunction) and Stack.of(other).bundling_required
    )
    return _model_of(spec) not in map(_model_of, built)


def _model_of(spec: Spec) -> tuple[object, ...]:
    return spec.source, spec.remote_source, spec.export, spec.model_file


def _removal_policy(given: lambda_.VersionOptions | dict[str, Any] | None) -> RemovalPolicy | None:
    options = lambda_.VersionOptions(**given) if isinstance(given, dict) else given
    return options.removal_policy if options else None


def _bare_role(scope: Construct, construct_id: str, *, in_vpc: bool) -> iam.Role:
    """CDK's default role may write to every log group of the account."""
    role = iam.Role(scope, construct_id, assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
    if in_vpc:
        role.add_managed_policy(
            iam.ManagedPolicy.from_aws_managed_policy_name(
                "service-role/AWSLambdaVPCAccessExecutionRole"
            )
        )
    return role
