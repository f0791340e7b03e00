"""Settings as a command takes them: there, a repository may stand for them, and needs no pin."""

import json
from pathlib import Path

from torchcdk.build.progress import note
from torchcdk.errors import SettingsError
from torchcdk.settings import Spec, load_settings
from torchcdk.settings.hub_address import HubAddress


def pinned(source: str) -> str:
    """A repository's address at the commit that its branch has now. All else is as it was."""
    address = HubAddress.parse(source)
    if address is None or address.is_pinned:
        return source
    note(f"{address} is now at {(found := address.pinned())}")
    return str(found)


def load_arguments(settings: str, source: str | None) -> Spec:
    """`settings` is a file, a repository, its folder, or the keys themselves as a JSON object."""
    source = source and pinned(source)
    if settings.startswith("{") and settings.endswith("}"):
        try:
            keys = json.loads(settings)
        except ValueError as error:
            raise SettingsError(f"SETTINGS is not valid JSON: {error}.") from None
        return load_settings(keys, source=source)
    if not settings.startswith("hf://") and not _holds_model(Path(settings)):
        return load_settings(Path(settings), source=source)
    if source:
        raise SettingsError(f"{settings} is the model already. Drop --source, or give settings.")
    return load_settings({}, source=pinned(settings))


def _holds_model(folder: Path) -> bool:
    return any(any(folder.glob(name)) for name in ("*config.json", "*/config.json", "modules.json"))
