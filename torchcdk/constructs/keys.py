"""Bearer keys. The function checks them, in lambda_src/events/http/keys.cpp."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from aws_cdk import Annotations, Fn, Token
from aws_cdk import aws_lambda as lambda_

from torchcdk.constructs.function import TorchFunction
from torchcdk.container.job import CODE_SUFFIXES
from torchcdk.errors import TorchCdkError


def require_keys(door: str, function: lambda_.IFunction, key_hashes: Sequence[str]) -> None:
    """AWS lets everyone through such a door, so a function that might not check is refused."""
    hashes = _checked(door, key_hashes)
    owner = function if isinstance(function, TorchFunction) else function.node.scope
    if not isinstance(owner, TorchFunction) or function not in (owner, owner.live):
        raise TorchCdkError(
            f"{door}: key_hashes needs a TorchFunction or its `live` alias. {function.node.path} "
            "might not check the keys, and would then be open to anyone."
        )
    if owner.handler_dir and not _uses_our_runtime(owner.handler_dir):
        raise TorchCdkError(
            f"{door}: the handler in {owner.handler_dir} does not start with `torchcdk::run`, "
            "which checks the keys, so it would be open to anyone. Leave key_hashes out, and "
            "callers need IAM."
        )
    if owner.live and cast(lambda_.CfnAlias, owner.live.node.default_child).routing_config:
        Annotations.of(owner).add_warning_v2(
            "torchcdk:keysWithSplit",
            "The split's previous version checks the keys that it was published with. If it had "
            f"none, its share of {door} is open to anyone. Add or change keys in a deployment "
            "that has no split.",
        )
    if owner.key_hashes is not None and set(owner.key_hashes) != set(hashes):
        raise TorchCdkError(
            f"{door}: {owner.node.path} has another endpoint with other key_hashes, and the "
            "function checks one list for all of them. Give each the same list."
        )
    owner.key_hashes = hashes
    owner.add_environment("TORCHCDK_KEY_HASHES", Fn.join(",", hashes))


def _checked(door: str, key_hashes: Sequence[str]) -> list[str]:
    if isinstance(key_hashes, str) or not key_hashes:
        raise TorchCdkError(f"{door}: key_hashes must be a list of one hash or more.")
    for index, entry in enumerate(key_hashes):
        is_token = Token.is_unresolved(list(key_hashes)) or Token.is_unresolved(str(entry))
        if not is_token and not re.fullmatch("[0-9a-fA-F]{64}", str(entry)):
            # The entry is not quoted, since it may be the key itself.
            raise TorchCdkError(
                f"{door}: key_hashes[{index}] is not a SHA-256 of 64 hex digits. Give the `sha256` "
                "that `torchcdk key` prints, not the key."
            )
    return list(key_hashes)


def _uses_our_runtime(handler_dir: Path) -> bool:
    code = b"\n".join(
        file.read_bytes()
        for file in handler_dir.rglob("*")
        if file.suffix in CODE_SUFFIXES and file.is_file()
    )
    return bool(re.search(rb"\btorchcdk::run\s*\(", code)) and b"aws/lambda-runtime/" not in code
