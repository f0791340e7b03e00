"""What a command is to build. A repository or a bundle may stand for settings, with no pin."""

import argparse
import json
from pathlib import Path

from torchcdk.bundling import BuilderOptions, BuildOptions
from torchcdk.errors import SettingsError
from torchcdk.lineup import Lineup
from torchcdk.model_files.bundle import is_bundle
from torchcdk.progress import note
from torchcdk.settings import FunctionSettings, load_function_settings
from torchcdk.settings.hub_address import HubAddress
from torchcdk.sources.lookups import pin
from torchcdk.sources.opening import resolve
from torchcdk.spec import Spec


def pinned(source: str) -> str:
    """A repository's address at the commit that its branch has now. All else is as it was."""
    address = HubAddress.parse(source)
    if address is None or address.is_pinned:
        return source
    note(f"{address} is now at {(found := address.pinned())}")
    return str(found)


def load_arguments(settings: str, source: str | None) -> FunctionSettings:
    """`settings` is a file, a repository, a bundle, or the keys themselves as a JSON object."""
    source = source and pinned(source)
    if settings.startswith("{") and settings.endswith("}"):
        try:
            keys = json.loads(settings)
        except ValueError as error:
            raise SettingsError(f"SETTINGS is not valid JSON: {error}.") from None
        return load_function_settings(keys, source=source, pin=pin)
    path = Path(settings)  # a pipe can be read only once, so it is not looked into
    if not settings.startswith(("hf://", "s3://")) and (path.is_fifo() or not _holds_model(path)):
        return load_function_settings(path, source=source, pin=pin)
    if source:
        raise SettingsError(f"{settings} is the model already. Drop --source, or give settings.")
    return load_function_settings({}, source=pinned(settings), pin=pin)


def _holds_model(path: Path) -> bool:
    configs = ("*config.json", "*/config.json", "modules.json")
    return is_bundle(path) or any(any(path.glob(name)) for name in configs)


def specs_of(settings: str, source: str | None) -> Lineup[Spec]:
    return load_arguments(settings, source).models.map(resolve)


def build_options(options: argparse.Namespace, *, any_size: bool = False) -> BuildOptions:
    """From whichever of `add_build_options`'s flags the command has."""
    return BuildOptions(
        builder=BuilderOptions(bundling=options.bundling),
        packaging=getattr(options, "package", "zip"),
        handler_dir=getattr(options, "handler_dir", None),
        s3_client=getattr(options, "s3_client", False),
        rebuild=options.rebuild,
        any_size=any_size,
    )
