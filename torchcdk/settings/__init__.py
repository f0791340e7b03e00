"""A file becomes `Settings`, as written. With their opened `Source`, those become one `Spec`."""

from torchcdk.settings.complete import complete
from torchcdk.settings.listed import FunctionSettings, load_function_settings
from torchcdk.settings.written import Settings, load_settings
from torchcdk.spec import Spec

__all__ = [
    "FunctionSettings",
    "Settings",
    "Spec",
    "complete",
    "load_function_settings",
    "load_settings",
]
