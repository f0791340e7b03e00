"""`torchcdk invoke`: sends requests to the real binary, here or deployed."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from torchcdk.cli.options import Subparsers, add_build_options, add_command, add_path, build_options

if TYPE_CHECKING:
    from torchcdk.local.requests import Kind

Replies = Iterator[tuple[bytes, bool]]
"""Each reply's JSON, and whether it is an error."""

_LONGEST_TIMEOUT_SECONDS = 900


def register(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers,
        "invoke",
        "run the function on requests, images or text, and print one JSON reply a line",
        usage="%(prog)s SETTINGS [options] INPUT...\n       %(prog)s --function NAME INPUT...",
    )
    add_path(
        parser,
        "inputs",
        type=str,
        nargs="+",
        metavar="INPUT",
        help="a request file, an image, a text or CSV file, JSON, text, or - for standard input",
    )
    parser.add_argument("--function", metavar="NAME", help="call this deployed function")
    add_build_options(parser, package=True)
    add_path(parser, "--draw", metavar="FILE", help="write the photo with its boxes or its mask")
    parser.add_argument("--log", action="store_true", help="print the function's log on stderr")


def run(options: argparse.Namespace) -> int:
    if options.function and (options.source or options.handler_dir):
        options.parser.error("--function calls what is deployed: drop --source and --handler-dir")
    if options.function and options.rebuild:
        options.parser.error("--function calls what is deployed: drop --rebuild")
    if options.function and Path(options.inputs[0]).suffix.lower() in (".yaml", ".yml"):
        options.parser.error(f"--function takes the place of SETTINGS: drop {options.inputs[0]}")
    if not options.function and len(options.inputs) < 2:
        options.parser.error("give SETTINGS, or --function NAME, and then at least one INPUT")
    if options.draw:
        from torchcdk.local.drawing import check_target

        if len(options.inputs) != (1 if options.function else 2):
            options.parser.error("--draw takes one photo")
        check_target(options.draw)

    from torchcdk.local.replies import failed_items
    from torchcdk.local.requests import Lines

    status = 0
    requests, replies = _deployed(options) if options.function else _local(options)
    for (body, failed), request in zip(replies, requests, strict=True):
        if isinstance(request, Lines) and not failed:
            body = request.with_faults(body)
        # A line break in JSON is only ever spacing. Bytes pass whatever the console's encoding.
        sys.stdout.buffer.write(b" ".join(body.splitlines()) + b"\n")
        sys.stdout.buffer.flush()
        status |= failed or bool(failed_items(body))
        if options.draw and not failed:
            _draw(request, body, options.draw)
    return status


def _draw(request: bytes, reply: bytes, target: Path) -> None:
    from torchcdk.cli.destinations import write_file
    from torchcdk.local.drawing import drawn
    from torchcdk.progress import note

    write_file(target, drawn(request, reply, target))
    note(f"Wrote {target}")


def _requests(arguments: list[str], field: str, encoding: "Kind | None") -> list[bytes]:
    from torchcdk.local.requests import request_for, request_from_file

    return [
        request_from_file(sys.stdin.buffer.read(), Path("stdin"), field, encoding)
        if argument == "-"
        else request_for(argument, field, encoding)
        for argument in arguments
    ]


def _local(options: argparse.Namespace) -> tuple[list[bytes], Replies]:
    from torchcdk.bundling import build_package
    from torchcdk.cli.sources import load_arguments
    from torchcdk.local import start_package
    from torchcdk.local.requests import first_input
    from torchcdk.sources.opening import resolve

    settings, *arguments = options.inputs
    spec = resolve(load_arguments(settings, options.source))
    requests = _requests(arguments, *first_input(spec))
    package = build_package(spec, build_options(options, any_size=True))

    def replies() -> Replies:
        with start_package(package, bundling=options.bundling) as function:
            for request in requests:
                answer = function.invoke(request, timeout=_LONGEST_TIMEOUT_SECONDS)
                yield answer.body, answer.failed
            if options.log:
                print(function.log, end="", file=sys.stderr)

    return requests, replies()


def _deployed(options: argparse.Namespace) -> tuple[list[bytes], Replies]:
    requests = [
        request  # `data` stands in for any single input
        for one in options.inputs
        for request in _requests(
            [one], "data", "table" if one.lower().endswith((".csv", ".tsv")) else None
        )
    ]
    return requests, call_deployed(options.function, requests, options.log)


def call_deployed(function: str, requests: list[bytes], log: bool = False) -> Replies:
    import base64

    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    from torchcdk.errors import TorchCdkError

    try:
        client = boto3.client("lambda", config=Config(read_timeout=_LONGEST_TIMEOUT_SECONDS))
        for request in requests:
            response = client.invoke(
                FunctionName=function,
                Payload=request,
                LogType="Tail" if log else "None",
            )
            tail = base64.b64decode(response.get("LogResult", ""))
            print(tail.decode(errors="replace"), end="", file=sys.stderr)
            yield response["Payload"].read(), "FunctionError" in response
    except (BotoCoreError, ClientError) as error:
        raise TorchCdkError(
            f"Could not invoke {function}: {error}\n"
            "Check its name, and the account and region (AWS_PROFILE, AWS_DEFAULT_REGION)."
        ) from None
