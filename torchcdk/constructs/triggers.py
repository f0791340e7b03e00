"""Starts a pipeline on a schedule, or when a followed model changes."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote_plus

from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from constructs import Construct

from torchcdk.cache.files import hash_of
from torchcdk.constructs.slim_deployments import SlimPipeline
from torchcdk.sources.followed import parameter_name


class TriggeredPipeline(SlimPipeline):
    """CDK makes the pipeline that the rules start only at synth, so that stages can be added."""

    rules: Sequence[events.Rule] = ()

    def _do_build_pipeline(self) -> None:
        super()._do_build_pipeline()
        for rule in self.rules:
            rule.add_target(targets.CodePipeline(self.pipeline))


def refresh_rules(
    scope: Construct, schedule: events.Schedule | None, watched: Sequence[str]
) -> list[events.Rule]:
    rules = [
        events.Rule(scope, f"OnChange{hash_of(source)[:8]}", event_pattern=_change_of(source))
        for source in watched
    ]
    return [*rules, events.Rule(scope, "OnSchedule", schedule=schedule)] if schedule else rules


def _change_of(source: str) -> events.EventPattern:
    scheme, _, name = source.partition("://")
    detail: dict[str, Any]
    if scheme == "ssm":
        kind = "Parameter Store Change"
        detail = {"name": [parameter_name(source)], "operation": ["Create", "Update"]}
    elif scheme == "sagemaker":
        kind = "SageMaker Model Package State Change"
        # Rejecting the newest package makes the one before it the latest approved.
        detail = {"ModelPackageGroupName": [name], "ModelApprovalStatus": ["Approved", "Rejected"]}
    else:
        kind = "Object Created"
        bucket, _, key = name.partition("/")
        spellings = sorted({key, quote_plus(key, safe="/")})
        detail = {"bucket": {"name": [bucket]}, "object": {"key": spellings}}
    return events.EventPattern(source=[f"aws.{scheme}"], detail_type=[kind], detail=detail)
