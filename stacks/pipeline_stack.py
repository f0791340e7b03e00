"""Deploys each push to staging and then to production."""

from pathlib import Path
from typing import Any

from aws_cdk import Stack, Stage, pipelines
from constructs import Construct

from stacks.model_stack import ModelStack
from stacks.rollout_stack import RolloutStack
from torchcdk import ModelPipeline
from torchcdk.errors import TorchCdkError

_CONTEXT = ("stacks", "settings", "repository", "branch", "connection", "approval")


class PipelineStack(Stack):
    def __init__(
        self, scope: Construct, construct_id: str, *, settings: Path, **options: Any
    ) -> None:
        super().__init__(scope, construct_id, **options)
        given = {key: self.node.try_get_context(key) for key in _CONTEXT}
        context = {key: str(value) for key, value in given.items() if value is not None}
        if not {"repository", "connection"} <= context.keys():
            raise TorchCdkError(
                "The pipeline needs its source: add -c repository=OWNER/NAME -c connection=ARN."
            )

        staging, production = Stage(self, "Staging"), Stage(self, "Production")
        ModelStack(staging, "Model", settings=settings)
        RolloutStack(production, "Model", settings=settings)
        ModelPipeline(
            self,
            "Delivery",
            source=pipelines.CodePipelineSource.connection(
                context["repository"],
                context.get("branch", "main"),
                connection_arn=context["connection"],
            ),
            staging=staging,
            production=production,
            approval=context.get("approval", "true").lower() != "false",
            context=context,
            install_commands=["make .venv/.ready", ". .venv/bin/activate"],
            test_commands=["make .venv/.dev", "python -m pytest tests/constructs/test_stacks.py"],
        )
