import aws_cdk as cdk
import pytest
from aws_cdk import aws_apigateway as rest
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk.assertions import Match, Template
from aws_cdk.aws_apigatewayv2_authorizers import HttpJwtAuthorizer

from torchcdk import InferenceHttpApi, InferenceRestApi, InferenceUrl

AUTHORIZATION = {
    InferenceUrl: ("AWS::Lambda::Url", "AuthType"),
    InferenceHttpApi: ("AWS::ApiGatewayV2::Route", "AuthorizationType"),
    InferenceRestApi: ("AWS::ApiGateway::Method", "AuthorizationType"),
}


@pytest.fixture
def stack():
    return cdk.Stack()


@pytest.fixture
def alias(stack):
    function = lambda_.Function(
        stack,
        "Function",
        runtime=lambda_.Runtime.PYTHON_3_13,
        handler="index.handler",
        code=lambda_.Code.from_inline("pass"),
    )
    return function.add_alias("live")


def properties(stack, kind):
    return [item["Properties"] for item in Template.from_stack(stack).find_resources(kind).values()]


def authorizations(stack, door):
    kind, key = AUTHORIZATION[door]
    return {item[key] for item in properties(stack, kind)}


@pytest.mark.parametrize("door", AUTHORIZATION)
def test_a_door_needs_iam_and_leads_to_the_alias(stack, alias, door):
    door(stack, "Door", function=alias)
    assert authorizations(stack, door) == {"AWS_IAM"}
    for permission in properties(stack, "AWS::Lambda::Permission"):
        assert permission["FunctionName"] == stack.resolve(alias.function_arn)
        assert permission["Principal"] == "apigateway.amazonaws.com"
        assert "SourceArn" in permission
    for url in properties(stack, "AWS::Lambda::Url"):
        assert url["Qualifier"] == "live"
    assert len(Template.from_stack(stack).find_outputs("*")) == 1


@pytest.mark.parametrize("door", AUTHORIZATION)
def test_a_door_is_public_only_when_asked(stack, alias, door):
    with pytest.raises(TypeError, match="True or False"):
        door(stack, "Mistaken", function=alias, public="false")
    door(stack, "Door", function=alias, public=True)
    assert authorizations(stack, door) == {"NONE"}


def test_the_users_authorizer_takes_the_place_of_iam(stack, alias):
    tokens = HttpJwtAuthorizer("Tokens", "https://issuer.example", jwt_audience=["app"])
    InferenceHttpApi(stack, "Http", function=alias, default_authorizer=tokens)
    custom = rest.TokenAuthorizer(stack, "Custom", handler=alias)
    options = rest.MethodOptions(authorizer=custom)
    InferenceRestApi(stack, "Rest", function=alias, default_method_options=options)
    assert authorizations(stack, InferenceHttpApi) == {"JWT"}
    assert authorizations(stack, InferenceRestApi) == {"CUSTOM"}


def test_other_method_options_keep_iam(stack, alias):
    options = {"api_key_required": True}
    InferenceRestApi(stack, "Rest", function=alias, default_method_options=options)
    Template.from_stack(stack).all_resources_properties(
        "AWS::ApiGateway::Method", {"ApiKeyRequired": True, "AuthorizationType": "AWS_IAM"}
    )


def test_a_rest_api_carries_binary_bodies_and_still_answers_preflights(stack, alias):
    cors = rest.CorsOptions(allow_origins=["https://app.example"])
    InferenceRestApi(stack, "Rest", function=alias, default_cors_preflight_options=cors)
    template = Template.from_stack(stack)
    template.has_resource_properties("AWS::ApiGateway::RestApi", {"BinaryMediaTypes": ["*/*"]})
    template.resource_count_is("AWS::ApiGateway::Account", 0)
    template.resource_properties_count_is(
        "AWS::ApiGateway::Method",
        {"Integration": Match.object_like({"Type": "MOCK", "ContentHandling": "CONVERT_TO_TEXT"})},
        2,
    )


def test_an_http_api_with_cors_answers_preflights_itself(stack, alias):
    InferenceHttpApi(stack, "Http", function=alias, cors_preflight={"allow_origins": ["*"]})
    routes = {route["RouteKey"] for route in properties(stack, "AWS::ApiGatewayV2::Route")}
    assert routes >= {"POST /", "POST /{proxy+}", "GET /{proxy+}"}
    assert not [route for route in routes if route.startswith(("$default", "ANY", "OPTIONS"))]
    assert authorizations(stack, InferenceHttpApi) == {"AWS_IAM"}
    (permission,) = properties(stack, "AWS::Lambda::Permission")
    assert permission["SourceArn"]["Fn::Join"][1][-1] == "/*/*/*"


@pytest.mark.parametrize("door", [InferenceHttpApi, InferenceRestApi])
def test_a_grant_reaches_only_this_api(stack, alias, door):
    api = door(stack, "Door", function=alias)
    api.grant_invoke(iam.Role(stack, "Caller", assumed_by=iam.AccountRootPrincipal()))
    (policy,) = properties(stack, "AWS::IAM::Policy")
    (statement,) = policy["PolicyDocument"]["Statement"]
    assert statement["Action"] == "execute-api:Invoke"
    assert {"Ref": stack.get_logical_id(api.node.default_child)} in (
        statement["Resource"]["Fn::Join"][1]
    )
