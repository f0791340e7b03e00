"""What a synth in CI may read: the models that the settings name, and no others."""

from collections.abc import Iterable, Sequence

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from torchcdk.constructs.encryption import via
from torchcdk.errors import TorchCdkError
from torchcdk.sources.followed import is_followed, parameter_name


def model_access(
    scope: Construct, addresses: Iterable[object], buckets: Sequence[s3.IBucket] | None
) -> list[iam.PolicyStatement]:
    """`addresses` are sources and tokenizers as they are written. Files are passed over."""
    stack = Stack.of(scope)
    statements: list[iam.PolicyStatement] = []

    def allow(actions: list[str], *resources: str) -> None:
        statements.append(iam.PolicyStatement(actions=actions, resources=list(resources)))

    for address in sorted({address for address in addresses if isinstance(address, str)}):
        scheme, _, name = address.partition("://")
        if scheme == "s3":
            place, _, version = name.partition("?versionId=")
            newest = ["s3:GetObject"] if is_followed(address) or version.startswith("null") else []
            allow([*newest, "s3:GetObjectVersion"], f"arn:{stack.partition}:s3:::{place}")
        elif is_followed(address) and buckets is None:
            raise TorchCdkError(
                f"{scope.node.path}: {address} may lead to any bucket. Name those that synth may "
                "read, as model_buckets=[bucket], or give [] if the model is not in S3."
            )
        elif scheme == "ssm":
            resource = "parameter/" + parameter_name(address).removeprefix("/")
            allow(["ssm:GetParameter"], stack.format_arn(service="ssm", resource=resource))
        elif scheme == "sagemaker":
            # SageMaker has written the names in its ARNs both as given and in lower case.
            allow(
                ["sagemaker:DescribeModelPackage", "sagemaker:ListModelPackages"],
                *(
                    stack.format_arn(service="sagemaker", resource=resource)
                    for group in sorted({name, name.lower()})
                    for resource in (f"model-package-group/{group}", f"model-package/{group}/*")
                ),
            )
    for bucket in buckets or ():
        allow(["s3:GetObject", "s3:GetObjectVersion"], bucket.arn_for_objects("*"))
        if bucket.encryption_key:
            allow(["kms:Decrypt"], bucket.encryption_key.key_arn)
            statements[-1].add_condition("StringLike", via("s3"))
    return statements
