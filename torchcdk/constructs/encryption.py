"""What AWS's services need in order to use a KMS key of the user's."""

import jsii
from aws_cdk import Annotations, ArnFormat, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sqs as sqs
from aws_cdk.interfaces.aws_s3 import IBucketRef
from constructs import Construct

_LOG_ACTIONS = [
    "kms:Encrypt",
    "kms:Decrypt",
    "kms:ReEncrypt*",
    "kms:GenerateDataKey*",
    "kms:DescribeKey",
]


def allow_logs(scope: Construct, key: kms.IKey) -> None:
    """For any log group of the account, since a key that named one would depend on it."""
    groups = Stack.of(scope).format_arn(
        service="logs",
        resource="log-group",
        resource_name="*",
        arn_format=ArnFormat.COLON_RESOURCE_NAME,
    )
    condition = {"ArnLike": {"kms:EncryptionContext:aws:logs:arn": groups}}
    _allow(scope, key, _logs_service(scope), _LOG_ACTIONS, condition)


def grant_log_writing(scope: Construct, key: kms.IKey, writer: iam.IGrantable) -> None:
    iam.Grant.add_to_principal(
        grantee=writer,
        actions=_LOG_ACTIONS,
        resource_arns=[key.key_arn],
        conditions={"StringEquals": {"kms:ViaService": _logs_service(scope)}},
    )


@jsii.implements(s3.IBucketNotificationDestination)
class EncryptedQueueDestination:
    """CDK's SqsDestination names the bucket in the key's policy, which is a cycle if the bucket
    has that key too, or if the key lies in another stack."""

    def __init__(self, queue: sqs.IQueue, key: kms.IKey) -> None:
        self._queue = queue
        self._key = key

    def bind(self, scope: Construct, bucket: IBucketRef) -> s3.BucketNotificationDestinationConfig:
        service = "s3.amazonaws.com"
        self._queue.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal(service)],
                actions=["sqs:SendMessage"],
                resources=[self._queue.queue_arn],
                conditions={"ArnLike": {"aws:SourceArn": bucket.bucket_ref.bucket_arn}},
            )
        )
        _allow(scope, self._key, service, ["kms:GenerateDataKey", "kms:Decrypt"])
        return s3.BucketNotificationDestinationConfig(
            arn=self._queue.queue_arn,
            type=s3.BucketNotificationDestinationType.QUEUE,
            dependencies=[self._queue],
        )


def _logs_service(scope: Construct) -> str:
    return f"logs.{Stack.of(scope).region}.amazonaws.com"


def _allow(
    scope: Construct,
    key: kms.IKey,
    service: str,
    actions: list[str],
    conditions: dict[str, dict[str, str]] | None = None,
) -> None:
    statement = iam.PolicyStatement(
        principals=[iam.ServicePrincipal(service)],
        actions=actions,
        resources=["*"],
        conditions=conditions,
    )
    if not key.add_to_resource_policy(statement, True).statement_added:
        Annotations.of(scope).add_warning_v2(
            "torchcdk:importedKey",
            "The KMS key is imported, so its policy cannot be changed here. Make sure that it "
            f"allows the service {service.partition('.')[0]} {', '.join(actions)}.",
        )
