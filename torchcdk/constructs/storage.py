"""The buckets that front doors make, and the parts of a bucket that they may reach."""

import json
from dataclasses import dataclass

from aws_cdk import Aws, Resource, Stack, Token
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from constructs import Construct

from torchcdk.constructs.encryption import grant_through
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


def same_bucket(one: s3.IBucket, other: s3.IBucket) -> bool:
    """As far as synth can tell: a deployment may yet give two parameters the same value."""
    return bool(_names_of(one) & _names_of(other))


def _names_of(bucket: s3.IBucket) -> set[str]:
    stack, resource = Stack.of(bucket), bucket.node.default_child
    names = {bucket.bucket_name, bucket.bucket_arn}
    if isinstance(resource, s3.CfnBucket) and resource.bucket_name:
        names.add(resource.bucket_name)
    if not Resource.is_owned_resource(bucket):
        # Each stack has its own token for an export or an SSM parameter.
        written = json.dumps(stack.resolve(bucket.bucket_name))
        if "Fn::ImportValue" in written or "SsmParameterValue" in written:
            names.add(f"{stack.environment} {written}")
    return {
        name.replace(Aws.ACCOUNT_ID, stack.account)
        .replace(Aws.REGION, stack.region)
        .replace(Aws.STACK_NAME, stack.stack_name)
        for name in names
    }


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
        """Whether an object could lie in both."""
        is_nested = self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix)
        return is_nested and same_bucket(self.bucket, other.bucket)

    def grant_get(self, grantee: iam.IGrantable) -> None:
        self._grant(grantee, ["s3:GetObject"])
        grant_through("s3", self.bucket.encryption_key, grantee, "kms:Decrypt")

    def grant_put(self, grantee: iam.IGrantable) -> None:
        self._grant(grantee, ["s3:PutObject"])
        # Under an S3 Bucket Key a writer needs to decrypt too.
        key = self.bucket.encryption_key
        grant_through("s3", key, grantee, "kms:GenerateDataKey", "kms:Decrypt")

    def grant_put_in_parts(self, grantee: iam.IGrantable) -> None:
        """What Step Functions' guide lists for a Distributed Map's results."""
        self.grant_put(grantee)
        self._grant(grantee, ["s3:ListMultipartUploadParts", "s3:AbortMultipartUpload"])
        grant_through("s3", self.bucket.encryption_key, grantee, "kms:Encrypt")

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
