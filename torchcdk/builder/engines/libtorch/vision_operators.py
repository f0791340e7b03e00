"""torchvision's operators, such as `nms` and `roi_align`. They need no Python, and travel in the
layer of a model that calls them."""

import importlib.util
import zipfile
from pathlib import Path

import torch

from torchcdk.builder.function.libraries import install
from torchcdk.builder.function.notices import package_notices
from torchcdk.builder.study.shipment import Order


def library_for(model: Path) -> Path | None:
    package = importlib.util.find_spec("torchvision")
    if not (package and package.origin and zipfile.is_zipfile(model)):
        return None
    with zipfile.ZipFile(model) as archive:
        code = (archive.read(name) for name in archive.namelist() if name.endswith(".py"))
        is_needed = any(b"ops.torchvision." in text for text in code)
    return Path(package.origin).with_name("_C.so") if is_needed else None


def load_for(model: Path) -> None:
    if library := library_for(model):
        torch.ops.load_library(str(library))


def ship(order: Order) -> str | None:
    """Gives the library's name in the layer."""
    library = library_for(order.source)
    if library is None:
        return None
    target = order.beside("torchvision.so")
    install(library, target, "$ORIGIN")
    order.beside("torchvision.txt").write_text(package_notices(library), encoding="utf-8")
    return target.name
