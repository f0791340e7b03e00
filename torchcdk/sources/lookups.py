"""Records each followed `source` in cdk.context.json, beside CDK's own lookups.

The CDK CLI has no lookup of an S3 version or a model package, and its lookup of a parameter is made
for each account, which would give staging and production different models.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torchcdk.cache.files import atomic_write
from torchcdk.errors import BuildError
from torchcdk.progress import note
from torchcdk.settings import Spec, load_settings
from torchcdk.settings.document import Document
from torchcdk.sources.followed import current_address, is_followed

Settings = Path | str | Mapping[str, Any]

CONTEXT_FILE = Path("cdk.context.json")
_PREFIX = "torchcdk:source:"


def context_key(source: str) -> str:
    return _PREFIX + source


def written_key(settings: Settings, key: str) -> object:
    """A key of the settings as it is written."""
    keys = settings if isinstance(settings, Mapping) else Document(Path(settings)).data
    return keys.get(key)


def load_pinned(settings: Settings, source: Path | str | None = None) -> Spec:
    """As `load_settings`, with a followed source at its recorded address."""
    named = source or written_key(settings, "source")
    return load_settings(settings, source=pin(str(named)) if is_followed(named) else source)


def pin(source: str) -> str:
    """Asks AWS only if nothing is recorded."""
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
