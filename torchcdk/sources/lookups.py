"""Records each followed `source` in cdk.context.json, beside CDK's own lookups.

The CDK CLI has no lookup of an S3 version or a model package, and its lookup of a parameter is made
for each account, which would give staging and production different models.
"""

import json
from pathlib import Path
from typing import Any

from torchcdk.cache.files import atomic_write
from torchcdk.errors import BuildError
from torchcdk.progress import note
from torchcdk.sources.followed import current_address, is_followed

CONTEXT_FILE = Path("cdk.context.json")
_PREFIX = "torchcdk:source:"


def context_key(source: str) -> str:
    return _PREFIX + source


def pin(source: str) -> str:
    """A followed source's recorded address. It asks AWS only if there is none."""
    if not is_followed(source):
        return source
    return str(_read().get(context_key(source)) or refresh(source))


def refresh(source: str) -> str:
    address = current_address(source)
    context = _read() | {context_key(source): address}
    with atomic_write(CONTEXT_FILE.absolute()) as file:
        file.write_text(json.dumps(context, indent=2) + "\n", encoding="utf-8", newline="\n")
    note(f"{source} is now at {address}, as {CONTEXT_FILE} records.")
    return address


def recorded_sources() -> list[str]:
    return [key.removeprefix(_PREFIX) for key in _read() if key.startswith(_PREFIX)]


def _read() -> dict[str, Any]:
    if not CONTEXT_FILE.exists():
        return {}
    try:
        return {**json.loads(CONTEXT_FILE.read_bytes())}
    except (TypeError, ValueError) as error:
        raise BuildError(
            f"{CONTEXT_FILE.absolute()} is not a JSON object: {error}. Mend it, or delete it to "
            "look everything up again."
        ) from None
