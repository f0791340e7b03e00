"""The typed keywords are CDK's own. The pinned aws-cdk-lib may add one: list it in options.py."""

import ast
import inspect
import typing

import pytest
from aws_cdk import aws_apigateway as rest
from aws_cdk import aws_apigatewayv2 as http
from aws_cdk import aws_lambda as lambda_

from torchcdk import InferenceHttpApi, InferenceRestApi, TorchFunction
from torchcdk.constructs import options


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {one.name for one in parameters if one.kind is one.KEYWORD_ONLY}


def typed_options(function):
    (typed,) = typing.get_args(inspect.signature(function).parameters["options"].annotation)
    return typed


def hints(typed):
    """With the names that options.py imports only for type checkers."""
    (imports,) = [n for n in ast.parse(inspect.getsource(options)).body if isinstance(n, ast.If)]
    exec(ast.unparse(imports.body), names := {})
    return typing.get_type_hints(typed, localns=names)


@pytest.mark.parametrize(
    ("ours", "cdks", "set_by_us"),
    [
        (TorchFunction.__init__, lambda_.Function.__init__, {"code", "handler", "runtime"}),
        (TorchFunction.configure_async_invoke, lambda_.Function.configure_async_invoke, set()),
        (InferenceHttpApi.__init__, http.HttpApi.__init__, {"default_integration"}),
        (InferenceRestApi.__init__, rest.LambdaRestApi.__init__, {"handler"}),
    ],
)
def test_every_keyword_that_is_passed_on_is_typed(ours, cdks, set_by_us):
    assert set(hints(typed_options(ours))) == keywords(cdks) - keywords(ours) - set_by_us


def test_a_keyword_of_a_newer_cdk_is_passed_on(stack, monkeypatch):
    given, original = [], lambda_.Function.__init__

    def newer(*arguments, novelty, **rest):
        given.append(novelty)
        original(*arguments, **rest)

    monkeypatch.setattr(lambda_.Function, "__init__", newer)
    settings = {"handler": "image_classifier", "source": "absent.pt"}
    TorchFunction(stack, "Function", settings=settings, novelty=1)
    assert given == [1]
