"""The feature flags that `cdk init` would set, without which each synth prints a notice."""

import json
import tarfile
from functools import cache
from importlib import metadata
from typing import Any

_LIST = "package/recommended-feature-flags.json"


@cache
def recommended_flags() -> dict[str, Any]:
    """The installed aws-cdk-lib's, read from its archive, so that `init` needs no Node.js."""
    library = metadata.distribution("aws-cdk-lib")
    file = library.locate_file(f"aws_cdk/_jsii/aws-cdk-lib@{library.version}.jsii.tgz")
    try:
        with tarfile.open(str(file), "r|gz") as archive:
            for member in archive:
                if member.name == _LIST and (content := archive.extractfile(member)):
                    return dict(json.load(content))
    except FileNotFoundError:
        pass  # A later release may be packed in another way. The app works without the flags.
    return {}
