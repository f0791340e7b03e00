"""All the front doors on one function, deployed to ministack and sent real traffic."""

import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.lambda_src.events.stored.scoring import reply, request, row
from tests.support.waiting import wait_for
from torchcdk.cli import main

FUNCTION_NAME = "front-doors"


@pytest.fixture(scope="module")
def deployed(ministack, scoring_settings):
    from aws_cdk import CfnOutput, Duration, Stack

    from torchcdk import BucketInference, BulkInference, QueueInference, TorchFunction

    app = ministack.app()
    stack = Stack(app, "FrontDoors")
    seconds = Duration.seconds(4)
    function = TorchFunction(
        stack,
        "Function",
        settings=scoring_settings,
        bundling="local",
        s3_client=True,
        timeout=seconds,
        function_name=FUNCTION_NAME,
    )
    soon = {"function": function, "retry_after": seconds, "max_attempts": 3}
    uploads = BucketInference(stack, "Uploads", prefix="new/", **soon)
    bucket = uploads.bucket
    shared = {"results_bucket": bucket}
    plain = QueueInference(
        stack, "Plain", max_concurrency=2, results_prefix="plain/", **soon, **shared
    )
    fifo = QueueInference(stack, "Fifo", fifo=True, results_prefix="fifo/", **soon, **shared)
    # ministack has no ItemBatcher, which a batch of one object does without.
    bulk = BulkInference(
        stack,
        "Bulk",
        function=function,
        bucket=bucket,
        prefix="data/",
        max_concurrency=2,
        objects_per_batch=1,
        rows_per_batch=100,
        **shared,
    )
    outputs = {
        "Bucket": bucket.bucket_name,
        "UploadResults": uploads.results_bucket.bucket_name,
        "PlainUrl": plain.queue.queue_url,
        "PlainDead": plain.dead_letter_queue.queue_url,
        "FifoUrl": fifo.queue.queue_url,
        "FifoDead": fifo.dead_letter_queue.queue_url,
        "Machine": bulk.state_machine.state_machine_arn,
    }
    for name, value in outputs.items():
        CfnOutput(stack, name, value=value)
    return ministack.deploy(app)


@pytest.fixture(scope="module")
def s3(ministack):
    return ministack.client("s3")


@pytest.fixture(scope="module")
def sqs(ministack):
    return ministack.client("sqs")


def backlog(sqs, url):
    counts = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    return sum(int(counts[f"ApproximateNumberOfMessages{kind}"]) for kind in ("", "NotVisible"))


def stored(s3, bucket, prefix):
    """The objects under a prefix, by the rest of their keys."""
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
    return {
        key.removeprefix(prefix): s3.get_object(Bucket=bucket, Key=key)["Body"].read()
        for key in keys
    }


def send_all(sqs, url, bodies, **fields):
    ids = {}
    for first in range(0, len(bodies), 10):
        entries = [
            {"Id": str(i), "MessageBody": bodies[i]}
            | {name: value.format(i) for name, value in fields.items()}
            for i in range(first, min(first + 10, len(bodies)))
        ]
        sent = sqs.send_message_batch(QueueUrl=url, Entries=entries)["Successful"]
        ids |= {int(entry["Id"]): entry["MessageId"] for entry in sent}
    return ids


def dead_letters(sqs, url):
    bodies = []
    while messages := sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
        bodies += [message["Body"] for message in messages]
    return bodies


def function_processes(ministack):
    """The processes that this test's own ministack runs the function in."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = (process / "exe").readlink().is_relative_to(ministack.folder)
            if is_ours and f"={FUNCTION_NAME}\0".encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def test_a_thousand_messages_end_as_results_and_dead_letters(deployed, ministack, s3, sqs):
    bad = {i: f"not JSON {i}" if i % 40 else json.dumps({"data": [i]}) for i in range(0, 1000, 20)}
    bodies = [bad.get(i) or request(i) for i in range(1000)]
    ids = send_all(sqs, deployed["PlainUrl"], bodies[:500])

    # Stopped first, the function is sure to be holding a batch when it dies.
    wait_for(
        lambda: s3.list_objects_v2(Bucket=deployed["Bucket"], Prefix="plain/")["KeyCount"],
        "results",
    )
    victims = function_processes(ministack)
    assert victims
    for pid in victims:
        os.kill(pid, signal.SIGSTOP)
    later = send_all(sqs, deployed["PlainUrl"], bodies[500:])
    time.sleep(1.5)
    for pid in victims:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    ids |= {500 + i: message_id for i, message_id in later.items()}

    wait_for(lambda: backlog(sqs, deployed["PlainUrl"]) == 0, "an empty queue")
    results = stored(s3, deployed["Bucket"], "plain/")
    assert len(results) == 1000
    for i in bad:
        assert json.loads(results[f"{ids[i]}.json"])["error"]["type"].startswith("Invalid")
    for i in set(ids) - set(bad):
        assert json.loads(results[f"{ids[i]}.json"]) == reply(i)
    assert sorted(dead_letters(sqs, deployed["PlainDead"])) == sorted(bad.values())

    logs = ministack.client("logs")
    group = ministack.client("lambda").get_function_configuration(FunctionName=FUNCTION_NAME)
    events = logs.filter_log_events(
        logGroupName=group["LoggingConfig"]["LogGroup"], filterPattern=f'"{ids[20]}"'
    )["events"]
    assert any("InvalidJSON" in event["message"] for event in events)


def test_a_bad_fifo_message_is_the_only_dead_letter(deployed, s3, sqs):
    bodies = [request(0), "{", request(2), request(3)]
    ids = send_all(
        sqs, deployed["FifoUrl"], bodies, MessageGroupId="one", MessageDeduplicationId="{}"
    )
    wait_for(lambda: backlog(sqs, deployed["FifoUrl"]) == 0, "an empty queue")
    results = {
        key: json.loads(text) for key, text in stored(s3, deployed["Bucket"], "fifo/").items()
    }
    assert results.pop(f"{ids[1]}.json")["error"]["type"] == "InvalidJSON"
    assert results == {f"{ids[i]}.json": reply(i) for i in (0, 2, 3)}
    assert dead_letters(sqs, deployed["FifoDead"]) == ["{"]


def test_each_new_object_gets_a_result(deployed, s3):
    uploads = {
        "elsewhere.json": request(0),
        "new/a b+é.json": request(1),
        "new/table.csv": "c,b,a\r\n" + ",".join(map(str, row(2)[::-1])),
        "new/lines.jsonl": request(3) + "\n{\n",
        "new/bad": '{"data": "text"}',
    }
    for key, text in uploads.items():
        s3.put_object(Bucket=deployed["Bucket"], Key=key, Body=text.encode())
    wait_for(lambda: len(stored(s3, deployed["UploadResults"], "results/")) >= 4, "results")

    texts = stored(s3, deployed["UploadResults"], "results/")
    results = {key.removesuffix(".json"): json.loads(text) for key, text in texts.items()}
    assert results.pop("new/a b+é.json") == reply(1)
    assert results.pop("new/table.csv") == reply(2)
    first, second = results.pop("new/lines.jsonl")["predictions"]
    assert (first, second["error"]["type"]) == (reply(3), "InvalidJSON")
    assert "not list type" in results.pop("new/bad")["error"]["message"]
    assert not results


@pytest.fixture
def bulk(deployed, on_ministack, s3, capsys):
    """Uploads files, runs `torchcdk bulk`, and gives its status, its stderr and the results."""

    def run(source, files):
        for key, text in files.items():
            s3.put_object(Bucket=deployed["Bucket"], Key=key, Body=text.encode())
        status = main(["bulk", deployed["Machine"], f"s3://{deployed['Bucket']}/{source}"])
        printed = capsys.readouterr()
        if status:
            return status, printed.err, None
        summary = json.loads(printed.out)
        parts = stored(s3, deployed["Bucket"], summary["results"].split("/", 3)[3])
        lines = [json.loads(line) for part in parts.values() for line in part.splitlines()]
        assert summary["errors"] == sum("error" in line for line in lines)
        return status, printed.err, lines

    return run


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_bulk_answers_every_row_of_a_file(bulk, kind):
    is_csv = kind == "csv"
    rows = [
        f'"row\n{i}";' + ";".join(map(str, row(i))).replace(".", ",") if is_csv else request(i)
        for i in range(450)
    ]
    rows[123] = "a;bad;row"
    header = ["name;a;b;c"] if is_csv else []
    key = f"data/rows.{kind}"
    _, progress, lines = bulk(key, {key: "\ufeff" + "\r\n".join(header + rows)})

    assert "5 of 5 batches" in progress
    assert [line["row"] for line in lines] == [i + 1 + is_csv for i in range(450)]
    assert [i for i, line in enumerate(lines) if "error" in line] == [123]
    assert all(line["result"] == reply(i) for i, line in enumerate(lines) if i != 123)


def test_bulk_answers_every_object_under_a_prefix(bulk):
    files = {f"data/many/{i} +.json": request(i) for i in range(5)}
    _, progress, lines = bulk("data/many/", files | {"data/many/bad": "{", "data/many/dir/": ""})
    assert "7 of 7 objects" in progress
    assert lines[:5] == [{"key": key, "result": reply(i)} for i, key in enumerate(files)]
    assert [(line["key"], line["error"]["type"]) for line in lines[5:]] == [
        ("data/many/bad", "InvalidJSON")
    ]


def test_bulk_stores_an_error_for_an_input_that_fails_for_good(bulk, deployed, s3):
    archived = {"Key": "data/cold/1", "Body": request(1), "StorageClass": "DEEP_ARCHIVE"}
    s3.put_object(Bucket=deployed["Bucket"], **archived)
    _, _, (good, failed) = bulk("data/cold/", {"data/cold/0": request(0)})
    assert good["result"] == reply(0)
    assert failed["key"] == "data/cold/1"
    assert "InvalidObjectState" in failed["error"]["message"]


@pytest.mark.parametrize(
    ("key", "cause"),
    [("data/wrong.csv", 'has no column "c"'), ("secret.csv", "a file or a prefix under s3://")],
)
def test_bulk_tells_why_a_job_failed(bulk, key, cause):
    status, printed, _ = bulk(key, {key: "a,b\n1,2\n"})
    assert status == 1
    assert cause in printed
