"""`torchcdk refresh`: moves the recorded address of each followed `source` to its newest model."""

import argparse

from torchcdk.progress import note
from torchcdk.sources.followed import is_followed
from torchcdk.sources.lookups import CONTEXT_FILE, recorded_sources, refresh


def run(options: argparse.Namespace) -> None:
    for source in options.sources:
        if not is_followed(source):
            options.parser.error(
                f"{source} cannot be followed. Give s3://BUCKET/KEY with no version id, "
                "ssm://NAME or sagemaker://GROUP"
            )
    sources = options.sources or recorded_sources()
    if not sources:
        note(f"{CONTEXT_FILE.absolute()} records no source. The next synth looks each one up.")
    for source in sources:
        refresh(source)
