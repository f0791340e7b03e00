"""`torchcdk key`"""

import argparse
import hashlib
import secrets


def run(options: argparse.Namespace) -> None:
    # With the prefix, a key that is pasted in place of its hash cannot pass for one.
    key = f"tck_{secrets.token_urlsafe(32)}"
    print(f"key:    {key}")
    print(f"sha256: {hashlib.sha256(key.encode()).hexdigest()}")
