"""A file becomes `Settings`, as written. With their opened `Source`, those become one `Spec`."""

from torchcdk.settings.complete import complete
from torchcdk.settings.written import Settings, load_settings
from torchcdk.spec import Spec

__all__ = ["Settings", "Spec", "complete", "load_settings"]
