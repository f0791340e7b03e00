"""The CDK app. `cdk deploy` deploys ResNet-18; `-c stacks=http,queue` picks other stacks."""

import sys
from collections.abc import Callable
from pathlib import Path

from aws_cdk import App, Stack

from stacks.bucket_stack import BucketStack
from stacks.bulk_stack import BulkStack
from stacks.http_stack import HttpStack
from stacks.model_stack import ModelStack
from stacks.pipeline_stack import PipelineStack
from stacks.queue_stack import QueueStack
from stacks.rollout_stack import RolloutStack
from torchcdk.errors import TorchCdkError

MODELS = Path(__file__).parent / "model_build"

STACKS: dict[str, tuple[Callable[..., Stack], str]] = {
    "resnet18": (ModelStack, "resnet18"),
    "distilbert": (ModelStack, "distilbert"),
    "minilm": (ModelStack, "minilm"),
    "reranker": (ModelStack, "reranker"),
    "entities": (ModelStack, "entities"),
    "detector": (BucketStack, "detector"),
    "churn": (BulkStack, "churn"),
    "http": (HttpStack, "resnet18"),
    "queue": (QueueStack, "resnet18"),
    "bucket": (BucketStack, "resnet18"),
    "bulk": (BulkStack, "resnet18"),
    "rollout": (RolloutStack, "resnet18"),
    "pipeline": (PipelineStack, "resnet18"),
}
"""Each stack, and the model that it serves unless `-c settings=FILE` names another."""


def add_stacks(app: App) -> None:
    for name in (app.node.try_get_context("stacks") or "resnet18").split(","):
        if name not in STACKS:
            raise TorchCdkError(f"There is no stack {name!r}. Choose from {', '.join(STACKS)}.")
        stack, model = STACKS[name]
        settings = app.node.try_get_context("settings") or MODELS / model / "torchlambda.yaml"
        stack(app, f"torchcdk-{name}", settings=Path(settings))


if __name__ == "__main__":
    app = App()
    try:
        add_stacks(app)
    except TorchCdkError as error:
        sys.exit(str(error))
    app.synth()
