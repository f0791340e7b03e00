"""Finds the HTTP doors of an app that bring a function requests which AWS did not authenticate.

It reads CloudFormation's resources, so it sees a door whichever construct made it.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar, cast

from aws_cdk import Stack, Stage
from aws_cdk import aws_apigateway as rest
from aws_cdk import aws_apigatewayv2 as http
from aws_cdk import aws_elasticloadbalancingv2 as elb
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

_Resource = TypeVar("_Resource", bound=Construct)
_NO_AUTHORIZER = (None, "NONE")
_NEEDS_NO_ANSWER = re.compile(
    r"OPTIONS .*|GET .*/(ping|health|v2/health/(live|ready)|v1/models/[^/+]+|v2/models/.+/ready)"
)
"""Preflights, which the function refuses anyway, and health checks, which it always answers."""


@dataclass(frozen=True)
class AnonymousDoor:
    resource: Construct
    takes_keys: bool = True
    is_proxy: bool = True
    """Otherwise its requests look like direct invokes, which the function cannot refuse."""


def anonymous_doors(function: lambda_.Function) -> Iterator[AnonymousDoor]:
    """Those that lead to the function, or to one of its versions or aliases."""
    app = _App(function)
    for url in app.all(lambda_.CfnUrl):
        if url.auth_type == "NONE" and app.leads_here(url, url.target_function_arn):
            yield AnonymousDoor(url)
    for group in app.all(elb.CfnTargetGroup):
        if app.leads_here(group, group.targets):
            yield AnonymousDoor(group)
    yield from _rest_methods(app)
    yield from _routes(app)


class _App:
    """The constructs that can refer to a function: those of its stage, account and region."""

    def __init__(self, function: lambda_.Function) -> None:
        self._stack = Stack.of(function)
        self._constructs = (Stage.of(function) or self._stack).node.find_all()
        resource = cast(lambda_.CfnFunction, function.node.default_child)
        names = [function.function_arn, function.function_name, resource.attr_arn, resource.ref]
        self._names = [(self._stack, name) for name in names]
        qualified: list[lambda_.CfnAlias | lambda_.CfnVersion] = [
            *self.all(lambda_.CfnAlias),
            *self.all(lambda_.CfnVersion),
        ]
        self._names += [
            (one.stack, one.ref) for one in qualified if self.leads_here(one, one.function_name)
        ]

    def all(self, kind: type[_Resource]) -> list[_Resource]:
        return [
            one
            for one in self._constructs
            if isinstance(one, kind) and Stack.of(one).environment == self._stack.environment
        ]

    def leads_here(self, holder: Construct, value: object) -> bool:
        return any(_refers(holder, value, stack, name) for stack, name in self._names)


def _refers(holder: Construct, value: object, home: Stack, name: str) -> bool:
    """Whether `holder`'s `value` holds `name`, a reference to a resource of the stack `home`."""
    stack = Stack.of(holder)
    written = stack.resolve(name)
    # What a stack has not imported resolves as it does at home, where it may have a namesake.
    if stack is not home and written == home.resolve(name):
        return False
    return json.dumps(written) in json.dumps(stack.resolve(value))


def _rest_methods(app: _App) -> Iterator[AnonymousDoor]:
    for method in app.all(rest.CfnMethod):
        if method.authorization_type not in _NO_AUTHORIZER:
            continue
        owner = method.node.scope
        path = owner.resource.path if isinstance(owner, rest.Method) else ""
        if _NEEDS_NO_ANSWER.fullmatch(f"{method.http_method} {path}"):
            continue
        if app.leads_here(method, method.integration):
            is_proxy = method.stack.resolve(method.integration).get("type") == "AWS_PROXY"
            yield AnonymousDoor(method, takes_keys=is_proxy, is_proxy=is_proxy)


def _routes(app: _App) -> Iterator[AnonymousDoor]:
    """Those of HTTP and WebSocket APIs. A WebSocket is authorized once, as it connects."""
    apis, routes = app.all(http.CfnApi), app.all(http.CfnRoute)
    yield from (AnonymousDoor(api) for api in apis if app.leads_here(api, api.target))
    ours = [one for one in app.all(http.CfnIntegration) if app.leads_here(one, one.integration_uri)]
    sockets = {api.ref for api in apis if api.protocol_type == "WEBSOCKET"}
    guarded = {
        route.api_id
        for route in routes
        if route.route_key == "$connect" and route.authorization_type not in _NO_AUTHORIZER
    }
    for route in routes:
        is_guarded = route.authorization_type not in _NO_AUTHORIZER or route.api_id in guarded
        if is_guarded or _NEEDS_NO_ANSWER.fullmatch(route.route_key):
            continue
        if any(_refers(route, route.target, one.stack, one.ref) for one in ours):
            yield AnonymousDoor(route, takes_keys=route.api_id not in sockets)
