"""The buckets and queues that front doors make, and the parts of a bucket that they may reach."""

from dataclasses import dataclass

from aws_cdk import Duration, Token
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from torchcdk.errors import TorchCdkError

_SYNTAX = "*?${}'\\"
"""Characters that IAM policies or Step Functions would read as syntax."""


def private_bucket(scope: Construct, construct_id: str, key: kms.IKey | None) -> s3.Bucket:
    """An encrypted bucket that needs TLS. It outlives its stack, as CDK's buckets do."""
    return s3.Bucket(
        scope,
        construct_id,
        encryption=s3.BucketEncryption.KMS if key else s3.BucketEncryption.S3_MANAGED,
        encryption_key=key,
        bucket_key_enabled=True if key else None,
        block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
        enforce_ssl=True,
    )


def private_queue(
    scope: Construct,
    construct_id: str,
    key: kms.IKey | None,
    *,
    fifo: bool,
    retention: Duration,
    visibility_timeout: Duration | None = None,
    dead_letters: sqs.DeadLetterQueue | None = None,
) -> sqs.Queue:
    """An encrypted queue that needs TLS."""
    return sqs.Queue(
        scope,
        construct_id,
        fifo=fifo or None,  # CloudFormation refuses `FifoQueue: false`
        encryption=sqs.QueueEncryption.KMS if key else sqs.QueueEncryption.SQS_MANAGED,
        encryption_master_key=key,
        enforce_ssl=True,
        retention_period=retention,
        visibility_timeout=visibility_timeout,
        dead_letter_queue=dead_letters,
    )


@dataclass(frozen=True)
class Folder:
    """The objects of a bucket whose keys start with a prefix."""

    bucket: s3.IBucket
    prefix: str

    def __post_init__(self) -> None:
        if Token.is_unresolved(self.prefix):
            return
        if self.prefix.startswith(("/", "s3://")) or set(self.prefix) & set(_SYNTAX):
            raise TorchCdkError(
                f"The prefix {self.prefix!r} cannot be used. Give the plain start of a key, "
                f"such as 'results/', with no leading slash and none of {' '.join(_SYNTAX)}"
            )

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.bucket, f"{self.prefix}{name}/")

    def to_json(self) -> dict[str, str]:
        return {"bucket": self.bucket.bucket_name, "key": self.prefix}

    def overlaps(self, other: "Folder") -> bool:
        """Whether an object could lie in both. A bucket that goes by two names escapes this."""
        same_bucket = (
            self.bucket.node.addr == other.bucket.node.addr
            or self.bucket.bucket_name == other.bucket.bucket_name
        )
        return same_bucket and (
            self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix)
        )

    def grant_get(self, grantee: iam.IGrantable) -> None:
        self._grant(grantee, ["s3:GetObject"])
        if self.bucket.encryption_key:
            self.bucket.encryption_key.grant_decrypt(grantee)

    def grant_put(self, grantee: iam.IGrantable, *more_actions: str) -> None:
        self._grant(grantee, ["s3:PutObject", *more_actions])
        if self.bucket.encryption_key:
            # Under an S3 Bucket Key a writer needs to decrypt too, as it does to upload in parts.
            self.bucket.encryption_key.grant_encrypt_decrypt(grantee)

    def grant_list(self, grantee: iam.IGrantable) -> None:
        iam.Grant.add_to_principal(
            grantee=grantee,
            actions=["s3:ListBucket"],
            resource_arns=[self.bucket.bucket_arn],
            conditions={"StringLike": {"s3:prefix": [f"{self.prefix}*"]}} if self.prefix else None,
        )

    def _grant(self, grantee: iam.IGrantable, actions: list[str]) -> None:
        objects = self.bucket.arn_for_objects(f"{self.prefix}*")
        iam.Grant.add_to_principal(grantee=grantee, actions=actions, resource_arns=[objects])
