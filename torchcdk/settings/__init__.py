"""Every dialect, preset and side file of the settings becomes one frozen Spec."""

from torchcdk.settings.load import load_settings
from torchcdk.spec import Spec

__all__ = ["Spec", "load_settings"]
