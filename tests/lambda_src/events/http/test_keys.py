"""Bearer keys: the command and the construct. The C++ tests try each route and kind of event."""

import hashlib
import json

import aws_cdk as cdk
import pytest
import torch
from aws_cdk import App, Stack
from aws_cdk import aws_lambda as lambda_
from aws_cdk.assertions import Template

from tests.lambda_src.events.http.service import ROWS
from tests.support.layers import settings as tensor_settings
from tests.support.workshop import BUILDER, ROOT
from torchcdk import InferenceUrl, Rollout, TorchFunction
from torchcdk.cache.files import write_tree
from torchcdk.cli import main
from torchcdk.errors import TorchCdkError

HASHES = ["a" * 64, "B" * 64]


def function_of(**options):
    stack = cdk.Stack(cdk.App(context={"aws:cdk:bundling-stacks": []}))
    settings = ROOT / "model_build/resnet18/torchlambda.yaml"
    return TorchFunction(stack, "Function", settings=settings, **options)


def resources(function, kind):
    return Template.from_stack(function.stack).find_resources(f"AWS::Lambda::{kind}")


def only(function, kind):
    (resource,) = resources(function, kind).values()
    return resource["Properties"]


def test_the_command_prints_a_new_key_and_its_hash(capsys):
    assert main(["key"]) == main(["key"]) == 0
    _, key, _, digest, _, other, _, _ = capsys.readouterr().out.split()
    assert hashlib.sha256(key.encode()).hexdigest() == digest
    assert len(key) > 40
    assert key != other


@pytest.mark.parametrize(
    ("variables", "anonymous"),
    [
        ({}, 200),
        ({"TORCHCDK_PUBLIC": ""}, 401),
        ({"TORCHCDK_PUBLIC": "false"}, 401),
        ({"TORCHCDK_KEY_HASHES": "0" * 64}, 401),
    ],
)
def test_http_is_closed_unless_it_was_opened(workshop, table_package, variables, anonymous):
    def status(method, path, **context):
        event = {"rawPath": path, "requestContext": {"http": {"method": method}, **context}}
        return function.invoke(event | {"body": json.dumps({"data": ROWS})}).json()["statusCode"]

    with workshop.start(table_package, variables) as function:
        assert status("POST", "/") == status("GET", "/models/m") == anonymous
        assert status("POST", "/", elb={}) == anonymous
        assert status("POST", "/", authorizer={"iam": {"userArn": "arn"}}) == 200
        assert status("GET", "/ping") == 200
        assert function.invoke({"data": ROWS}).json()["seen"] == ROWS
        socket = {"requestContext": {"connectionId": "a"}, "data": ROWS}
        assert function.invoke(socket).failed == (anonymous == 401)


def test_the_url_leaves_the_check_to_the_function():
    function = function_of()
    InferenceUrl(function.stack, "Url", function=function, key_hashes=HASHES)
    assert only(function, "Url")["AuthType"] == "NONE"
    variables = only(function, "Function")["Environment"]["Variables"]
    assert variables["TORCHCDK_KEY_HASHES"] == ",".join(HASHES)
    # Whoever may invoke the function directly writes the whole event, and needs no key.
    for permission in resources(function, "Permission").values():
        granted = permission["Properties"]
        assert granted["Action"] == "lambda:InvokeFunctionUrl" or granted["InvokedViaFunctionUrl"]


def test_a_change_of_keys_reaches_the_live_alias():
    versions = []
    for digest in HASHES:
        function = function_of(rollout=Rollout())
        InferenceUrl(function.stack, "Url", function=function.live, key_hashes=[digest])
        versions += resources(function, "Version")
        (url,) = resources(function, "Url").values()
        assert set(resources(function, "Alias")) <= set(url["DependsOn"])
    assert len(set(versions)) == 2


def test_hashes_may_come_at_deployment():
    function = function_of()
    hashes = cdk.CfnParameter(function.stack, "Hashes", type="CommaDelimitedList").value_as_list
    InferenceUrl(function.stack, "Url", function=function, key_hashes=hashes)
    assert '{"Fn::Join": [",", {"Ref": "Hashes"}]}' in json.dumps(only(function, "Function"))


@pytest.mark.parametrize("hashes", [[], HASHES[0], ["tck_secret"], [HASHES[0] + "\n"], [None]])
def test_what_is_not_a_list_of_hashes_is_refused_and_not_quoted(hashes):
    function = function_of()
    with pytest.raises(TorchCdkError, match="key_hashes") as refusal:
        InferenceUrl(function.stack, "Url", function=function, key_hashes=hashes)
    assert "secret" not in str(refusal.value)


def test_a_url_is_not_both_public_and_keyed():
    function = function_of()
    with pytest.raises(TorchCdkError, match="not both"):
        InferenceUrl(function.stack, "Url", function=function, public=True, key_hashes=HASHES)


def test_a_function_that_might_not_check_is_refused():
    function = function_of()
    old = lambda_.Version.from_version_attributes(function, "Old", lambda_=function, version="1")
    for target in (
        lambda_.Function.from_function_name(function.stack, "Other", "other"),
        lambda_.Alias(function, "Pinned", alias_name="pinned", version=old),
    ):
        with pytest.raises(TorchCdkError, match="might not check"):
            InferenceUrl(function.stack, "Url", function=target, key_hashes=HASHES)


def test_a_hand_edited_handler_must_run_our_loop(tmp_path, workshop):
    def function(handler):
        stack = Stack(App(context={"aws:cdk:bundling-stacks": ["AnotherWithTheDoor"]}), "Stack")
        return TorchFunction(
            stack, "F", settings=file, handler_dir=handler, bundling=BUILDER.bundling
        )

    file = workshop.settings(tensor_settings("[1, 2]", engine="onnxruntime"), torch.nn.ReLU())
    main(["template", "--custom", f"--yaml={file}", f"--destination={tmp_path / 'ours'}"])
    edited = function(tmp_path / "ours")
    InferenceUrl(edited.stack, "Url", function=edited, key_hashes=HASHES)
    write_tree({"main.cpp": b"int main() {}  // not torchcdk::run(...)\n"}, tmp_path / "theirs")
    foreign = function(tmp_path / "theirs")
    with pytest.raises(TorchCdkError, match="torchcdk::run"):
        InferenceUrl(foreign.stack, "Url", function=foreign, key_hashes=HASHES)
