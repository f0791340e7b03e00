"""A function's own log group and role.

The function takes them as arguments, so they are its siblings. Their paths are in their logical
ids, and in those of whatever a user adds to them, so they must stay there.
"""

import jsii
from aws_cdk import Aspects, IAspect
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_logs as logs
from constructs import Construct, IConstruct

from torchcdk.constructs.encryption import allow_logs
from torchcdk.constructs.options import FunctionOptions


def own_log_group(
    scope: Construct, function_id: str, key: kms.IKey | None, options: FunctionOptions
) -> logs.LogGroup:
    """Takes the options that describe it out of the function's."""
    group = logs.LogGroup(
        scope,
        f"{function_id}Logs",
        retention=options.pop("log_retention", None) or logs.RetentionDays.ONE_MONTH,
        removal_policy=options.pop("log_removal_policy", None),
        encryption_key=key,
    )
    if key:
        allow_logs(group, key)
    return group


def own_role(scope: Construct, function_id: str, *, in_vpc: bool) -> iam.Role:
    """CDK's default role may write to every log group of the account."""
    role = iam.Role(
        scope, f"{function_id}Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com")
    )
    if in_vpc:
        name = "service-role/AWSLambdaVPCAccessExecutionRole"
        role.add_managed_policy(iam.ManagedPolicy.from_aws_managed_policy_name(name))
    return role


def share_aspects(function: Construct, companion: Construct) -> None:
    """Tags, a permissions boundary and all other aspects then reach it as they would a child."""
    Aspects.of(companion).add(_SharedAspects(function, companion), priority=0)


@jsii.implements(IAspect)
class _SharedAspects:
    def __init__(self, function: Construct, companion: Construct) -> None:
        self._function = function
        self._companion = companion

    def visit(self, node: IConstruct) -> None:
        if node.node.path != self._companion.node.path:
            return
        for applied in sorted(Aspects.of(self._function).applied, key=lambda one: one.priority):
            # CDK has listed this node's aspects already, but not yet those of its children.
            applied.aspect.visit(node)
            for child in node.node.children:
                Aspects.of(child).add(applied.aspect, priority=applied.priority)
