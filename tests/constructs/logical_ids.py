"""Lists the construct path and the logical id of each resource and output of two apps.

logical_ids.txt is what this prints in a checkout of the last release:

    PYTHONPATH=. python PATH/TO/logical_ids.py
"""

import re
import runpy
from pathlib import Path

from aws_cdk import CfnElement, Stack

from app import add_stacks
from torchcdk.testing import offline_app

CONTEXT = {
    "stacks": "resnet18,http,queue,bucket,bulk,rollout,pipeline",
    "repository": "owner/name",
    "connection": "arn:aws:codeconnections:us-east-1:000000000000:connection/0a1b2c3d",
    "pinned": "s3://models/churn.pt?versionId=1",
}


def logical_ids():
    app = offline_app(CONTEXT)
    add_stacks(app)
    runpy.run_path(str(Path(__file__).parent / "company" / "app.py"))["add_stacks"](app)
    app.synth()
    lines = (
        f"{child.node.path} {Stack.of(child).resolve(child.logical_id)}"
        for child in app.node.find_all()
        if isinstance(child, CfnElement)
    )
    # A version is meant to get a new id whenever its function changes.
    return sorted(re.sub(r"(CurrentVersion[0-9A-F]{8})[0-9a-f]{32}", r"\1", line) for line in lines)


if __name__ == "__main__":
    print(*logical_ids(), sep="\n")
