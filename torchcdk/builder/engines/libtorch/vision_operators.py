"""torchvision's operators, such as `nms` and `roi_align`. They need no Python, and travel in the
layer of a model that calls them."""

from torchcdk.builder.function.libraries import install
from torchcdk.builder.function.notices import package_notices
from torchcdk.builder.study.runners.torchscript import vision_library
from torchcdk.builder.study.shipment import Shipment


def ship(shipment: Shipment) -> str | None:
    """Gives the library's name in the layer."""
    library = vision_library(shipment.source)
    if library is None:
        return None
    target = shipment.beside("torchvision.so")
    install(library, target, "$ORIGIN")
    shipment.beside("torchvision.txt").write_text(package_notices(library), encoding="utf-8")
    return target.name
