"""Turns a function's `settings` and `source` into a spec whose model cannot change."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aws_cdk import Stack, Token
from constructs import Construct

from torchcdk.errors import SettingsError, TorchCdkError
from torchcdk.settings import Spec, load_settings
from torchcdk.sources.followed import is_followed
from torchcdk.sources.lookups import Settings, context_key, pin, written_key
from torchcdk.sources.remote import file_name

_DUMMY = "dummy-value-for-"
"""What CDK's lookups give on the run in which the CLI learns of them."""
_STAND_INS = (
    *(f"s3://pending/model.{suffix}" for suffix in ("pt", "onnx", "tar.gz")),
    f"hf://pending/model@{'0' * 40}",
)
_DESCRIPTION_LETTERS = 256


@dataclass(frozen=True)
class Model:
    spec: Spec
    followed: str | None = None
    """The source as it was written, if what it names can change."""
    pending: bool = False
    """Its address is not known yet, so the spec has a stand-in and cannot be built."""

    @property
    def description(self) -> str:
        """For `cdk diff`. It holds no folder, so that two machines agree."""
        spec = self.spec
        if self.pending:
            origin = self.followed or "a lookup"
        else:
            file = spec.source or spec.export or spec.model_file
            origin = spec.remote_source or (file.name if file else "no file")
        name = spec.name or Path(file_name(origin)).stem
        text = f"{name} from {origin}, engine: {'auto' if spec.auto_engine else spec.engine}"
        half = (_DESCRIPTION_LETTERS - len("...")) // 2
        return text if len(text) <= _DESCRIPTION_LETTERS else f"{text[:half]}...{text[-half:]}"


def find_model(
    scope: Construct, path: str, settings: Settings | None, source: str | Path | None
) -> Model:
    if not (settings or source):
        raise TorchCdkError(
            f'{path}: give settings=FILE, or a repository as source="hf://OWNER/NAME@COMMIT".'
        )
    settings = settings or {}
    keys = json.dumps(dict(settings), default=str) if isinstance(settings, Mapping) else settings
    _refuse_token(path, "source", str(source))
    _refuse_token(path, "settings", str(keys))

    named = source or written_key(settings, "source")
    if _DUMMY in str(named):
        return Model(_with_stand_in(settings), pending=True)
    if not is_followed(named):
        return Model(load_settings(settings, source=source))
    followed = str(named)
    address = scope.node.try_get_context(context_key(followed))
    if not address and Stack.of(scope).bundling_required:
        address = pin(followed)
    if address:
        return Model(load_settings(settings, source=address), followed)
    return Model(_with_stand_in(settings), followed, pending=True)


def _refuse_token(path: str, name: str, text: str) -> None:
    if Token.is_unresolved(text):
        raise TorchCdkError(
            f"{path}: `{name}` holds a value that only a deployment knows, but the model is built "
            'before that, during synth. Write the address out, follow a parameter with source="'
            'ssm://NAME", or use a lookup such as StringParameter.value_from_lookup.'
        )


def _with_stand_in(settings: Settings) -> Spec:
    """The settings need only fit some kind of model until the real one is known."""
    for address in _STAND_INS:
        with suppress(SettingsError):
            return load_settings(settings, source=address)
    return load_settings(settings, source=_STAND_INS[0])
