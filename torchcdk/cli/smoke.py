"""`torchcdk smoke`: checks that a deployed function answers as its build does here."""

import argparse
import json
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from torchcdk.cli.options import (
    SETTINGS_HELP,
    Subparsers,
    add_build_options,
    add_command,
    add_path,
    build_options,
)
from torchcdk.errors import TorchCdkError

if TYPE_CHECKING:
    from torchcdk.testing.smoke import Record

_DIFFERENCES_SHOWN = 3


def register(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers,
        "smoke",
        "send the settings' examples to a deployed function, and compare its replies",
        usage="%(prog)s SETTINGS [options] (--function NAME | --record FILE)\n"
        "       %(prog)s --expected FILE --function NAME",
    )
    add_path(parser, "settings", type=str, nargs="?", metavar="SETTINGS", help=SETTINGS_HELP)
    add_path(parser, "--expected", metavar="FILE", help="a record, in place of SETTINGS")
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--function", metavar="NAME", help="a name, NAME:ALIAS or an ARN")
    goal.add_argument("--record", type=Path, metavar="FILE", help="only save the right replies")
    add_build_options(parser, package=True, s3_client=True)


def run(options: argparse.Namespace) -> int:
    from torchcdk.cache.files import atomic_write

    if bool(options.settings) == bool(options.expected):
        options.parser.error("give either SETTINGS or --expected FILE")
    record = _read(options) if options.expected else _record(options)
    if options.function is not None:
        return _compare(record, options.function)
    with atomic_write(options.record) as file:
        file.write_text(record.model_dump_json(), encoding="utf-8")
    return 0


def _record(options: argparse.Namespace) -> "Record":
    from torchcdk.bundling import build_package
    from torchcdk.cli.sources import load_arguments
    from torchcdk.sources.opening import resolve
    from torchcdk.testing.smoke import record_replies

    spec = resolve(load_arguments(options.settings, options.source))
    package = build_package(spec, build_options(options))
    return record_replies(package.spec, package, options.bundling)


def _read(options: argparse.Namespace) -> "Record":
    from pydantic import ValidationError

    from torchcdk.testing.smoke import Record

    try:
        return Record.model_validate_json(options.expected.read_bytes())
    except ValidationError:
        raise TorchCdkError(
            f"{options.expected} is not a record. Write one with `torchcdk smoke --record`."
        ) from None


def _compare(record: "Record", function: str) -> int:
    from torchcdk.cli.invoke import call_deployed
    from torchcdk.testing.smoke import differences

    status = 0
    replies = call_deployed(function, [case.request.encode() for case in record.cases])
    for case, (body, failed) in zip(record.cases, replies, strict=True):
        if failed:
            faults = [body.decode(errors="replace")]
        else:
            found = differences(case.reply, json.loads(body), record.tolerance)
            faults = list(islice(found, _DIFFERENCES_SHOWN))
        print(f"FAILED {case.name}: {'; '.join(faults)}" if faults else f"ok {case.name}")
        status |= bool(faults)
    return status
