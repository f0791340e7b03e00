"""What a door's `public` and `key_hashes` do to the function behind it."""

import re
from collections.abc import Sequence

from aws_cdk import Annotations, Fn, Token
from aws_cdk import aws_lambda as lambda_

from torchcdk.constructs.access import KEY_HASHES, PUBLIC, keys_and_public, warn_of_split
from torchcdk.constructs.function import TorchFunction
from torchcdk.errors import TorchCdkError


def open_door(
    door: str, function: lambda_.IFunction, public: object, key_hashes: Sequence[str] | None
) -> bool:
    """Gives whether AWS is to let everyone through, and leave the rest to the function."""
    # Context from the command line is text, and "false" would open the door.
    if not isinstance(public, bool):
        raise TypeError(f"`public` must be True or False, not {public!r}.")
    if public and key_hashes is not None:
        raise TorchCdkError(f"{door}: give public=True or key_hashes, not both.")
    if public:
        _allow_anonymous(door, function)
    elif key_hashes is not None:
        _require_keys(door, function, key_hashes)
    return public or key_hashes is not None


def _allow_anonymous(door: str, function: lambda_.IFunction) -> None:
    owner = function.lambda_ if isinstance(function, lambda_.Alias | lambda_.Version) else function
    if isinstance(owner, TorchFunction):
        owner.allow_anonymous()
    elif isinstance(owner, lambda_.Function):
        owner.add_environment(PUBLIC, "1")
    else:
        Annotations.of(function).add_warning_v2(
            "torchcdk:importedFunction",
            f"{door} is public, but its function is imported and cannot be changed here. It "
            f"answers 401 unless its own stack calls allow_anonymous() or sets {PUBLIC}=1.",
        )


def _require_keys(door: str, function: lambda_.IFunction, key_hashes: Sequence[str]) -> None:
    """AWS lets everyone through such a door, so a function that might not check is refused."""
    hashes = _checked(door, key_hashes)
    owner = function if isinstance(function, TorchFunction) else function.node.scope
    if not isinstance(owner, TorchFunction) or function not in (owner, owner.live):
        raise TorchCdkError(
            f"{door}: key_hashes needs a TorchFunction or its `live` alias. {function.node.path} "
            "might not check the keys, and would then be open to anyone."
        )
    if not owner.checks_callers:
        raise TorchCdkError(
            f"{door}: the handler in {owner.handler_dir} does not start with `torchcdk::run`, "
            "which checks the keys, so it would be open to anyone. Leave key_hashes out, and "
            "callers need IAM."
        )
    if owner.allows_anonymous:
        raise keys_and_public(owner.node.path)
    if owner.key_hashes is not None and set(owner.key_hashes) != set(hashes):
        raise TorchCdkError(
            f"{door}: {owner.node.path} has another endpoint with other key_hashes, and the "
            "function checks one list for all of them. Give each the same list."
        )
    owner.key_hashes = hashes
    owner.add_environment(KEY_HASHES, Fn.join(",", hashes))
    warn_of_split(owner.live)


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
