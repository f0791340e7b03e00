"""A package's size against Lambda's limits."""

from torchcdk.bundling.results import Artifact, FunctionCode, FunctionPackage, Package
from torchcdk.engines import ENGINES
from torchcdk.lineup import Lineup
from torchcdk.spec import Spec

ZIP_LIMIT_BYTES = 262_144_000
"""Code and layers together, unzipped, must come to less than this."""
IMAGE_LIMIT_BYTES = 10 << 30


def size_table(package: FunctionPackage) -> str:
    table = _table(package.function, package.layer, _limit(image=package.image is not None))
    return (
        f"{table}\nLambda fetches {package.fetched_bytes / 1e6:.1f} MB, zipped, for a cold start."
    )


def size_problem(spec: Spec, function: FunctionCode, layer: Artifact, *, image: bool) -> str | None:
    """Why Lambda would refuse the package, and what it would take."""
    limit = _limit(image=image)
    if function.unzipped_bytes + layer.unzipped_bytes < limit:
        return None
    model = spec.bundle or spec.remote_source or spec.source or f"of {spec.export}"
    return (
        f"The model {model} does not fit on Lambda.\n{_table(function, layer, limit)}\n"
        + "\n".join(f"- {way}" for way in _ways(spec, image=image) or ["Use a smaller model."])
    )


def joined_size_problem(
    models: Lineup[Package], function: FunctionCode, layer: Artifact, *, image: bool
) -> str | None:
    """The same for listed models, each of which fits alone."""
    limit = _limit(image=image)
    if function.unzipped_bytes + layer.unzipped_bytes < limit:
        return None
    sizes = models.map(lambda one: f"{one.layer.unzipped_bytes / 1e6:.0f} MB").named()
    largest = max(models, key=lambda one: one.layer.unzipped_bytes)
    ways = [*_ways(largest.spec, image=image), "Move a model to a function of its own."]
    return (
        "The models do not fit on Lambda together: "
        + ", ".join(f"{name} takes {size}" for name, size in sizes.items())
        + f".\n{_table(function, layer, limit)}\n"
        + "\n".join(f"- {way}" for way in ways)
    )


def _ways(spec: Spec, *, image: bool) -> list[str]:
    ways = [
        f"`engine: {other.name}` leaves about {more} MB more for the model."
        for other in ENGINES.values()
        if (more := other.room_mb - ENGINES[spec.engine].room_mb) > 0
    ]
    if spec.quantize == "int16":
        ways.append("`quantize: int8` makes the weights about half the size.")
    elif spec.quantize == "none":
        ways.append(
            "On onnxruntime, `quantize: int16` makes the weights about half the size, and "
            "`quantize: int8` a quarter, if the check or your own `tolerance` allows their error."
        )
    if spec.hooks and spec.hooks.requirements:
        ways.append("The packages of the hooks' `requirements` count too. List fewer.")
    if not image:
        ways.append('TorchFunction(package="image") deploys a container image of up to 10 GB.')
    return ways


def _limit(*, image: bool) -> int:
    return IMAGE_LIMIT_BYTES if image else ZIP_LIMIT_BYTES


def _table(function: FunctionCode, layer: Artifact, limit: int) -> str:
    total = function.unzipped_bytes + layer.unzipped_bytes
    return (
        f"function {function.unzipped_bytes:>14,} bytes unzipped\n"
        f"layer    {layer.unzipped_bytes:>14,}\n"
        f"total    {total:>14,} ({total / limit:.0%} of Lambda's {limit:,})"
    )
