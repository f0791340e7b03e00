"""A CDK pipeline that promotes a model only once it has answered rightly in staging."""

import shlex
from collections.abc import Mapping, Sequence

from aws_cdk import Aspects, Duration, Stack, Stage, Token, pipelines
from aws_cdk import aws_codebuild as codebuild
from aws_cdk import aws_codepipeline as codepipeline
from aws_cdk import aws_events as events
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from constructs import Construct

from torchcdk.constructs.connections import ConnectionAccess
from torchcdk.constructs.function import TorchFunction
from torchcdk.constructs.model_access import model_access
from torchcdk.constructs.slim_deployments import COPY_TEMPLATES, TEMPLATES
from torchcdk.constructs.smoke_test import RECORDS, SmokeTest
from torchcdk.constructs.storage import private_bucket
from torchcdk.constructs.triggers import TriggeredPipeline, refresh_rules
from torchcdk.errors import TorchCdkError

_CACHED = ("torchcdk", "pip", "huggingface")


class ModelPipeline(Construct):
    """Tests and synth, staging, a smoke test of each TorchFunction, an approval, production.

    Args:
        source: The app's repository, as from `CodePipelineSource.connection`. The app must run
            from its top folder.
        staging: A stage with at least one TorchFunction, in the pipeline's account and region.
        production: A stage, in any account and region that trusts the pipeline's.
        approval: Wait for a person before production. Default: True.
        context: What `cdk synth` needs as --context to make this pipeline again. Default: none.
        install_commands: They put `torchcdk` on PATH. Default: pip installs requirements.txt.
        test_commands: Default: pytest.
        synth_variables: For the synth step alone, such as HF_TOKEN from Secrets Manager.
        refresh_schedule: When to run with no push. With this or `refresh_on_change`, each run
            takes the newest model of every followed `source`. Default: it takes the recorded one.
        refresh_on_change: Run when a followed key, parameter or package group changes.
        model_buckets: Synth may read these. An ssm:// or sagemaker:// source needs them.
        encryption_key: For the bucket of artifacts and the cache. Default: keys that AWS manages.
    """

    pipeline: pipelines.CodePipeline

    def __init__(
        self,
        scope: Construct,
        construct_id: str,
        *,
        source: pipelines.IFileSetProducer,
        staging: Stage,
        production: Stage,
        approval: bool = True,
        context: Mapping[str, str] | None = None,
        install_commands: Sequence[str] = ("python -m pip install -r requirements.txt",),
        test_commands: Sequence[str] = ("python -m pytest",),
        synth_variables: Mapping[str, codebuild.BuildEnvironmentVariable] | None = None,
        refresh_schedule: events.Schedule | None = None,
        refresh_on_change: bool = False,
        model_buckets: Sequence[s3.IBucket] | None = None,
        encryption_key: kms.IKey | None = None,
    ) -> None:
        super().__init__(scope, construct_id)
        self._check_staging(staging)
        smoke_tests = [SmokeTest(function, staging) for function in _functions(staging)]
        flags = [f"--context={key}={value}" for key, value in (context or {}).items()]
        functions = [*_functions(staging), *_functions(production)]
        models = [model for function in functions for model in function.models]
        followed = sorted({model.followed for model in models if model.followed})
        refreshes = bool(refresh_schedule or refresh_on_change)
        if refreshes and not followed:
            raise TorchCdkError(
                f"{self.node.path} has nothing to refresh. Give a function a `source` to follow: "
                "s3://BUCKET/KEY with no version id, ssm://NAME or sagemaker://GROUP."
            )
        addresses = [
            address
            for model in models
            for address in (
                model.followed or model.settings.address,
                model.settings.tokenizer_address,
            )
        ]

        bucket = private_bucket(self, "Artifacts", encryption_key)
        bucket.add_lifecycle_rule(prefix="cache/", expiration=Duration.days(30))
        synth = pipelines.CodeBuildStep(
            "Synth",
            input=source,
            install_commands=list(install_commands),
            commands=[
                *([shlex.join(["torchcdk", "refresh", *followed])] if refreshes else []),
                *test_commands,
                shlex.join(["npx", "--yes", "aws-cdk@2", "synth", "--quiet", *flags]),
                *(test.record_command() for test in smoke_tests),
                COPY_TEMPLATES,
            ],
            primary_output_directory="cdk.out",
            build_environment=codebuild.BuildEnvironment(
                privileged=True,
                compute_type=codebuild.ComputeType.MEDIUM,
                environment_variables=synth_variables,
            ),
            cache=codebuild.Cache.bucket(bucket, prefix="cache"),
            partial_build_spec=codebuild.BuildSpec.from_object(
                {"cache": {"paths": [f"/root/.cache/{name}/**/*" for name in _CACHED]}}
            ),
            role_policy_statements=model_access(self, addresses, model_buckets),
        )
        # Another account can read artifacts only under a key of the pipeline's own.
        needs_key = bool(_accounts(production) - {Stack.of(self).account})
        if needs_key and encryption_key:
            raise TorchCdkError(
                f"{self.node.path}: production is in another account, for which the pipeline "
                "makes a KMS key of its own and shares it. Remove `encryption_key`."
            )
        runtimes = {"python": "3.12", "nodejs": "22"}
        rules = refresh_rules(self, refresh_schedule, followed if refresh_on_change else [])
        self.pipeline = pipeline = TriggeredPipeline(
            self,
            "Pipeline",
            synth=synth,
            pipeline_type=codepipeline.PipelineType.V2,
            artifact_bucket=None if needs_key else bucket,
            cross_account_keys=needs_key,
            enable_key_rotation=needs_key or None,
            code_build_defaults=pipelines.CodeBuildOptions(
                partial_build_spec=codebuild.BuildSpec.from_object(
                    {"phases": {"install": {"runtime-versions": runtimes}}}
                )
            ),
        )
        pipeline.rules = rules
        Aspects.of(self.pipeline).add(ConnectionAccess())
        synth.add_output_directory(TEMPLATES)
        records = synth.add_output_directory(RECORDS)
        self.pipeline.add_stage(
            staging, post=[test.step(source, records, install_commands) for test in smoke_tests]
        )
        self.pipeline.add_stage(
            production, pre=[pipelines.ManualApprovalStep("Promote")] if approval else None
        )

    def _check_staging(self, staging: Stage) -> None:
        stack = Stack.of(self)
        if not _functions(staging):
            raise TorchCdkError(
                f"{staging.node.path} has no TorchFunction to test. Add its stacks before you "
                "make the pipeline."
            )
        for function in _functions(staging):
            there = Stack.of(function)
            if there.environment not in (stack.environment, "aws://unknown-account/unknown-region"):
                raise TorchCdkError(
                    f"{there.node.path} is in {there.environment}, but its smoke test runs in "
                    f"{stack.environment}. Give staging the pipeline's `env`."
                )


def _accounts(stage: Stage) -> set[str]:
    """Those that its stacks name, by the stage's `env` or by their own."""
    stacks = [child for child in stage.node.find_all() if isinstance(child, Stack)]
    return {stack.account for stack in stacks if not Token.is_unresolved(stack.account)}


def _functions(stage: Stage) -> list[TorchFunction]:
    return [child for child in stage.node.find_all() if isinstance(child, TorchFunction)]
