"""Turns a function's `settings` and `source` into settings whose model cannot change."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aws_cdk import Stack, Token
from constructs import Construct

from torchcdk.errors import TorchCdkError
from torchcdk.lineup import Lineup
from torchcdk.settings import Settings, load_function_settings
from torchcdk.settings.document import Document
from torchcdk.settings.written import FileOrKeys
from torchcdk.sources.followed import is_followed
from torchcdk.sources.lookups import context_key, pin
from torchcdk.sources.remote import file_name

_DUMMY = "dummy-value-for-"
"""What CDK's lookups give on the run in which the CLI learns of them."""
_LOOKUP = "ssm://lookup"
_DESCRIPTION_LETTERS = 256


@dataclass(frozen=True)
class PinnedModel:
    settings: Settings
    followed: str | None = None
    """The source as it was written, if what it names can change."""

    @property
    def pending(self) -> bool:
        """Its address is not known yet, so it cannot be built."""
        return is_followed(self.settings.address)

    @property
    def description(self) -> str:
        """It holds no folder, so that two machines agree."""
        settings = self.settings
        if self.pending:
            origin = self.followed or "a lookup"
        else:
            file = settings.source or settings.export or settings.model_file
            origin = settings.address or (file.name if file else "no file")
        name = file_name(origin)
        name = name.partition("@")[0] if settings.kind == "repository" else Path(name).stem
        return f"{settings.keys.name or name} from {origin}, engine: {settings.engine}"


def describe_models(models: Lineup[PinnedModel]) -> str:
    """For `cdk diff`."""
    text = "; ".join(model.description for model in models)
    half = (_DESCRIPTION_LETTERS - len("...")) // 2
    return text if len(text) <= _DESCRIPTION_LETTERS else f"{text[:half]}...{text[-half:]}"


def find_models(
    scope: Construct, path: str, settings: FileOrKeys | None, source: str | Path | None
) -> tuple[Document, Lineup[PinnedModel]]:
    if not (settings or source):
        raise TorchCdkError(
            f'{path}: give settings=FILE, or a repository as source="hf://OWNER/NAME@COMMIT".'
        )
    settings = settings or {}
    keys = json.dumps(dict(settings), default=str) if isinstance(settings, Mapping) else settings
    _refuse_token(path, "source", str(source))
    _refuse_token(path, "settings", str(keys))

    def from_context(named: str) -> str:
        if _DUMMY in named:
            return _LOOKUP
        if not is_followed(named):
            return named
        if address := scope.node.try_get_context(context_key(named)):
            return str(address)
        return pin(named) if Stack.of(scope).bundling_required else named

    def pinned(model: Settings) -> PinnedModel:
        named = str(source or model.keys.source)
        return PinnedModel(model, named if is_followed(named) and _DUMMY not in named else None)

    loaded = load_function_settings(settings, source=source, pin=from_context)
    return loaded.document, loaded.models.map(pinned)


def _refuse_token(path: str, name: str, text: str) -> None:
    if Token.is_unresolved(text):
        raise TorchCdkError(
            f"{path}: `{name}` holds a value that only a deployment knows, but the model is built "
            'before that, during synth. Write the address out, follow a parameter with source="'
            'ssm://NAME", or use a lookup such as StringParameter.value_from_lookup.'
        )
