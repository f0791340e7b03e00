"""Stands in for a function's code, layer or image when nothing is built.

It is an asset that CDK makes by running a command as it publishes, and the command fails. So the
template is as usual, but no kind of deployment can put it in a working function's place.
"""

import hashlib
import json

from aws_cdk import Stack
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from constructs import Construct

KEY = "placeholder"

_HASH = hashlib.sha256(b"torchcdk built nothing").hexdigest()
_REFUSAL = (
    "This assembly holds no model, because it was made with bundling skipped, as `cdk ls` and "
    "snapshot tests make it. Run `cdk synth`, and deploy again."
)
# Wherever the CDK CLI runs, there is Node.js.
_COMMAND = ["node", "-e", f"console.error({json.dumps(_REFUSAL)}); process.exit(1)"]


class PlaceholderZip(lambda_.Code):
    def bind(self, scope: Construct) -> lambda_.CodeConfig:
        place = Stack.of(scope).synthesizer.add_file_asset(
            source_hash=f"{_HASH}.zip",  # CDK gives the key of such an asset no ending
            executable=_COMMAND,
            display_name=_name(scope, "Code"),
        )
        return lambda_.CodeConfig(
            s3_location=s3.Location(bucket_name=place.bucket_name, object_key=place.object_key)
        )


class PlaceholderImage(lambda_.Code):
    def bind(self, scope: Construct) -> lambda_.CodeConfig:
        place = Stack.of(scope).synthesizer.add_docker_image_asset(
            source_hash=_HASH, executable=_COMMAND, display_name=_name(scope, "AssetImage")
        )
        return lambda_.CodeConfig(image=lambda_.CodeImageConfig(image_uri=place.image_uri))


def _name(scope: Construct, child: str) -> str:
    """The one that the real asset has, after which a pipeline names an action."""
    return f"{scope.node.path.removeprefix(Stack.of(scope).node.path + '/')}/{child}"
