"""The real function, running beside the test."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torchcdk.bundling import build_models
from torchcdk.bundling.options import BuilderOptions, BuildOptions, Bundling, Packaging
from torchcdk.local import LocalFunction, start_package
from torchcdk.local.replies import failed_items
from torchcdk.local.requests import Lines, example_request, for_model
from torchcdk.runtime_api import Answer, Payload
from torchcdk.settings import Spec
from torchcdk.sources.opening import load_specs


def local_function(
    settings: str | Path | Mapping[str, Any] | None = None,
    *,
    source: str | Path | None = None,
    handler_dir: str | Path | None = None,
    package: Packaging = "zip",
    bundling: Bundling = "auto",
    s3_client: bool = False,
    env: Mapping[str, str] | None = None,
) -> LocalFunction:
    """Builds what TorchFunction deploys for these arguments, from the same cache.

    Start it with `with`, then call `invoke(request).json()`.
    """
    options = BuildOptions(
        builder=BuilderOptions(bundling=bundling),
        packaging=package,
        handler_dir=Path(handler_dir).resolve() if handler_dir else None,
        s3_client=s3_client,
    )
    built = build_models(load_specs(settings or {}, source=source), options)
    return start_package(built, env=dict(env or {}), bundling=bundling)


def example_requests(settings: str | Path | Mapping[str, Any] | Spec) -> list[tuple[str, bytes]]:
    """Each of the settings' `examples`: its file's name, and the request that it makes."""
    if isinstance(settings, Spec):
        return [(one.name, example_request(one, settings)) for one in settings.examples]
    specs = load_specs(settings)
    if not specs.names:
        return example_requests(specs.models[0])
    return [
        (f"{model}: {name}", for_model(request, model, is_table=spec.is_table))
        for model, spec in specs.named().items()
        for name, request in example_requests(spec)
    ]


def errors_of(request: Payload, answer: Answer) -> list[str]:
    """The request's error, or that of each item of its batch that failed. Empty if all is well."""
    if answer.failed:
        return [answer.body.decode(errors="replace")]
    return failed_items(
        request.with_faults(answer.body) if isinstance(request, Lines) else answer.body
    )
