"""Remembers why a build did not work out, so that the next one goes straight to what does."""

from collections.abc import Callable
from pathlib import Path

from torchcdk.bundling.options import BuildOptions
from torchcdk.bundling.results import Package
from torchcdk.cache import keys
from torchcdk.cache.store import cached
from torchcdk.sources.model_cache import cached_model
from torchcdk.spec import Spec

Build = Callable[[Spec, BuildOptions], Package]


def try_once(
    attempt: Callable[[], Package | str], spec: Spec, choice: str, *, rebuild: bool
) -> tuple[Package | None, str]:
    """The package, if it was built just now, and what stands in its way.

    `attempt` gives one of the two, and `choice` names what is being decided.
    """
    # A rebuild may make another model, so its key is known only afterwards.
    outcome = attempt() if rebuild else None

    def fill(entry: Path) -> None:
        nonlocal outcome
        outcome = outcome or attempt()
        (entry / "obstacle").write_text(outcome if isinstance(outcome, str) else "", "utf-8")

    key = keys.obstacle(spec, cached_model(spec, rebuild=False).key, choice)
    obstacle = (cached(key, fill, refresh=rebuild) / "obstacle").read_text("utf-8")
    return outcome if isinstance(outcome, Package) else None, obstacle
