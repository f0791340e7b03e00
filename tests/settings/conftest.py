from textwrap import dedent

import pytest

from torchcdk.errors import SettingsError
from torchcdk.settings import load_settings
from torchcdk.sources.opening import resolve


@pytest.fixture
def load(tmp_path):
    """Loads settings from text or bytes, with `files` beside them."""

    def load(content, files=None, **options):
        for name, data in {"settings.yaml": content, **(files or {})}.items():
            (tmp_path / name).write_bytes(dedent(data).encode() if isinstance(data, str) else data)
        return resolve(load_settings(tmp_path / "settings.yaml", **options))

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The message that such settings are refused with, less the name of their folder."""

    def refusal(content, files=None, **options):
        with pytest.raises(SettingsError) as caught:
            load(content, files, **options)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal
