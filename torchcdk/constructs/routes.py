"""Tells a function where each of its front doors stores its answers."""

from dataclasses import dataclass
from typing import cast

from aws_cdk import Stack
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from torchcdk.constructs.function import TorchFunction
from torchcdk.constructs.grants import grantee_for
from torchcdk.constructs.result_keys import KeySpace
from torchcdk.constructs.storage import Folder
from torchcdk.errors import TorchCdkError


@dataclass(frozen=True, kw_only=True)
class ResultRoute:
    """One front door. lambda_src/events/stored/routes.h reads its JSON."""

    door: Construct
    results: Folder
    keys: tuple[KeySpace, ...]
    """All that it may write there."""
    source: Folder | None = None
    """The objects that the door reads."""
    queue: sqs.IQueue | None = None
    attempts: int | None = None
    """How many times a message is tried before it becomes a dead letter, where that is known."""
    model: str | None = None
    """Which of the function's listed models answers. A queue's messages may name it instead."""

    def to_json(self) -> dict[str, object]:
        fields = {
            "queue": self.queue and self.queue.queue_arn,
            "attempts": self.attempts,
            "source": self.source and self.source.to_json(),
            "results": self.results.to_json(),
            "model": self.model,
        }
        return {name: value for name, value in fields.items() if value is not None}


def add_route(function: TorchFunction, route: ResultRoute) -> None:
    """Records a front door, and lets the function read its source and write its results."""
    if not function.s3_client:
        raise TorchCdkError(
            f"{route.door.node.path} stores its answers in S3, but {function.node.path} has no "
            "S3 client. Make it with TorchFunction(..., s3_client=True)."
        )
    if route.model is not None or route.source:
        function.models.pick(route.model, f"{route.door.node.path}: `model`")
    table = cast(
        _RouteTable, function.node.try_find_child("Routes") or _RouteTable(function, "Routes")
    )
    table.routes.append(route)
    _refuse_loops(table.routes)
    _refuse_shared_keys(route)

    entries = Stack.of(function).to_json_string([each.to_json() for each in table.routes])
    function.add_environment("TORCHCDK_ROUTES", entries)
    route.results.grant_put(grantee_for(function, route.results.bucket))
    if route.source:
        route.source.grant_get(grantee_for(function, route.source.bucket))


class _RouteTable(Construct):
    """Keeps the routes of one function, as its child."""

    def __init__(self, scope: Construct, construct_id: str) -> None:
        super().__init__(scope, construct_id)
        self.routes: list[ResultRoute] = []


def _refuse_loops(routes: list[ResultRoute]) -> None:
    for reader in routes:
        for writer in routes:
            if reader.source and reader.source.overlaps(writer.results):
                raise TorchCdkError(
                    f"{writer.door.node.path} writes results under {writer.results.prefix!r} in "
                    f"the bucket where {reader.door.node.path} reads {reader.source.prefix!r}, so "
                    "the function would be given its own results. Use another results_bucket, "
                    "or prefixes that lie apart, such as 'inputs/' and 'results/'."
                )


def _refuse_shared_keys(route: ResultRoute) -> None:
    """Across the whole app, since other functions, stacks and stages may write there too."""
    tables = (one for one in route.door.node.root.node.find_all() if isinstance(one, _RouteTable))
    for other in (each for table in tables for each in table.routes if each is not route):
        if any(ours.meets(theirs) for ours in route.keys for theirs in other.keys):
            raise TorchCdkError(
                f"{route.door.node.path} writes results under {route.results.prefix!r} in the "
                f"bucket where {other.door.node.path} writes under {other.results.prefix!r}, so "
                "one could overwrite the other's. Give them values of results_prefix that lie "
                "apart, such as 'results/a/' and 'results/b/', or another results_bucket."
            )
