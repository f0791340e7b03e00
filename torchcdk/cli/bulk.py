"""`torchcdk bulk`: starts a job of a deployed BulkInference and follows it."""

import argparse
import json
import re
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from torchcdk.cli.options import Subparsers, add_command
from torchcdk.errors import TorchCdkError

_POLL_SECONDS = 2.0


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "bulk", "score a whole S3 prefix, or a JSON Lines or CSV file")
    parser.add_argument(
        "state_machine",
        metavar="STATE_MACHINE",
        type=_state_machine_arn,
        help="the ARN of a BulkInference's state machine",
    )
    parser.add_argument(
        "source",
        metavar="S3_URI",
        type=_location,
        help="a .jsonl or .csv file, or a prefix that ends with a slash",
    )
    parser.add_argument(
        "--name", type=_job_name, help="names the job and its results' folder (default: the time)"
    )
    parser.add_argument("--csv", action="store_true", help="write a table task's results as CSV")
    parser.add_argument(
        "--no-wait", action="store_true", help="print the job's ARN and leave it to run"
    )


def run(options: argparse.Namespace) -> None:
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    if options.csv and options.source["key"][-1:] in ("", "/"):
        options.parser.error("--csv is for the rows of one file, but S3_URI is a prefix")
    name = options.name or f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:6]}"
    request = options.source | ({"accept": "text/csv"} if options.csv else {})
    try:
        session = boto3.Session(region_name=options.state_machine.split(":")[3])
        states = session.client("stepfunctions")
        job = states.start_execution(
            stateMachineArn=options.state_machine, name=name, input=json.dumps(request)
        )["executionArn"]
        if options.no_wait:
            print(job)
            return
        output = _follow(states, job, silent=options.silent)
        errors = _count_errors(session.client("s3"), **output["errors"])
    except (BotoCoreError, ClientError) as error:
        raise TorchCdkError(f"Job {name}: {error}") from error
    results = "s3://{bucket}/{key}".format_map(output["results"])
    print(json.dumps({"job": name, "results": results, "errors": errors}))


def _follow(states: Any, job: str, *, silent: bool) -> Any:
    """Shows the job's progress until it ends, and gives its output."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(file=sys.stderr, quiet=silent, markup=False, highlight=False, soft_wrap=True)
    console.print(f"Started {job}\nIt runs on if this command is interrupted.")
    with Progress(console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reading the source", total=None)
        shown = ""
        while True:
            execution = states.describe_execution(executionArn=job)
            for done, total, unit in _counts(states, job):
                text = f"{done:,} of {total:,} {unit}"
                bar.update(task, description=text, completed=done, total=total)
                if text != shown and not console.is_terminal:
                    console.print(text)
                shown = text
            if execution["status"] != "RUNNING":
                break
            time.sleep(_POLL_SECONDS)
    if execution["status"] != "SUCCEEDED":
        cause = _cause(_failed_child(states, job) or execution)
        raise TorchCdkError(f"Job {execution['name']} ended as {execution['status']}. {cause}")
    return json.loads(execution["output"])


def _counts(states: Any, job: str) -> Iterator[tuple[int, int, str]]:
    """Gives nothing until Step Functions has begun to hand out the work."""
    for arn in _map_runs(states, job):
        counts = states.describe_map_run(mapRunArn=arn)["itemCounts"]
        if counts["total"]:
            yield counts["succeeded"], counts["total"], "batches" if "/rows:" in arn else "objects"


def _map_runs(states: Any, job: str) -> list[str]:
    return [each["mapRunArn"] for each in states.list_map_runs(executionArn=job)["mapRuns"]]


def _failed_child(states: Any, job: str) -> Any:
    """The job's own error says only that a child failed."""
    for arn in _map_runs(states, job):
        for child in states.list_executions(mapRunArn=arn, statusFilter="FAILED")["executions"]:
            return states.describe_execution(executionArn=child["executionArn"])
    return None


def _cause(execution: Any) -> str:
    cause = execution.get("cause", "")
    with suppress(ValueError, LookupError, TypeError):  # only a function's error comes as JSON
        cause = json.loads(cause)["errorMessage"]
    return ": ".join(filter(None, [execution.get("error"), cause]))


def _count_errors(s3: Any, bucket: str, key: str) -> int:
    """Each batch with errors has left its count under `key`."""
    from concurrent.futures import ThreadPoolExecutor

    def count(entry: Any) -> int:
        return int(json.load(s3.get_object(Bucket=bucket, Key=entry["Key"])["Body"])["errors"])

    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
    with ThreadPoolExecutor(max_workers=10) as pool:
        return sum(sum(pool.map(count, page.get("Contents", []))) for page in pages)


def _state_machine_arn(text: str) -> str:
    if not re.fullmatch(r"arn:[\w-]+:states:[\w-]+:\d+:stateMachine:.+", text):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not like arn:aws:states:REGION:ACCOUNT:stateMachine:NAME"
        )
    return text


def _location(text: str) -> dict[str, str]:
    bucket, _, key = text.removeprefix("s3://").partition("/")
    if not text.startswith("s3://") or not bucket:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not like s3://BUCKET/KEY; upload a local file first"
        )
    return {"bucket": bucket, "key": key}


def _job_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", text):
        raise argparse.ArgumentTypeError(
            "give up to 80 letters, digits, hyphens and underscores, a letter or digit first"
        )
    return text
