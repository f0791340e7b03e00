"""The keywords that the constructs pass on to CDK's own, for editors and type checkers.

CDK documents and checks them, so one that a newer release adds works before it is listed here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from aws_cdk import Duration, RemovalPolicy, Size
    from aws_cdk import aws_apigateway as rest
    from aws_cdk import aws_apigatewayv2 as http
    from aws_cdk import aws_codeguruprofiler as profiler
    from aws_cdk import aws_ec2 as ec2
    from aws_cdk import aws_iam as iam
    from aws_cdk import aws_lambda as lambda_
    from aws_cdk import aws_logs as logs
    from aws_cdk import aws_sns as sns
    from aws_cdk import aws_sqs as sqs
    from aws_cdk.interfaces.aws_kms import IKeyRef
    from aws_cdk.interfaces.aws_lambda import ICodeSigningConfigRef

Struct = dict[str, Any]
"""CDK takes any of its structs as a dict too."""


class AsyncInvokeOptions(TypedDict, total=False):
    """Those of `aws_lambda.Function.configure_async_invoke`."""

    max_event_age: Duration | None
    on_failure: lambda_.IDestination | None
    on_success: lambda_.IDestination | None
    retry_attempts: float | None


class FunctionOptions(AsyncInvokeOptions, total=False):
    """Those of `aws_lambda.Function` that `TorchFunction` neither sets nor declares itself."""

    adot_instrumentation: lambda_.AdotInstrumentationConfig | Struct | None
    allow_all_ipv6_outbound: bool | None
    allow_all_outbound: bool | None
    allow_public_subnet: bool | None
    application_log_level: str | None
    application_log_level_v2: lambda_.ApplicationLogLevel | None
    architecture: lambda_.Architecture | None
    code_signing_config: ICodeSigningConfigRef | None
    current_version_options: lambda_.VersionOptions | Struct | None
    dead_letter_queue: sqs.IQueue | None
    dead_letter_queue_enabled: bool | None
    dead_letter_topic: sns.ITopic | None
    description: str | None
    durable_config: lambda_.DurableConfig | Struct | None
    environment: Mapping[str, str] | None
    environment_encryption: IKeyRef | None
    ephemeral_storage_size: Size | None
    events: Sequence[lambda_.IEventSource] | None
    filesystem: lambda_.FileSystem | None
    function_name: str | None
    initial_policy: Sequence[iam.PolicyStatement] | None
    insights_version: lambda_.LambdaInsightsVersion | None
    ipv6_allowed_for_dual_stack: bool | None
    layers: Sequence[lambda_.ILayerVersion] | None
    log_format: str | None
    log_removal_policy: RemovalPolicy | None
    log_retention: logs.RetentionDays | None
    log_retention_retry_options: lambda_.LogRetentionRetryOptions | Struct | None
    log_retention_role: iam.IRole | None
    logging_format: lambda_.LoggingFormat | None
    params_and_secrets: lambda_.ParamsAndSecretsLayerVersion | None
    profiling: bool | None
    profiling_group: profiler.IProfilingGroup | None
    recursive_loop: lambda_.RecursiveLoop | None
    reserved_concurrent_executions: float | None
    runtime_management_mode: lambda_.RuntimeManagementMode | None
    security_groups: Sequence[ec2.ISecurityGroup] | None
    snap_start: lambda_.SnapStartConf | None
    system_log_level: str | None
    system_log_level_v2: lambda_.SystemLogLevel | None
    tenancy_config: lambda_.TenancyConfig | None
    tracing: lambda_.Tracing | None
    vpc: ec2.IVpc | None
    vpc_subnets: ec2.SubnetSelection | Struct | None


class HttpApiOptions(TypedDict, total=False):
    """Those of `aws_apigatewayv2.HttpApi`, but `default_integration`."""

    api_name: str | None
    cors_preflight: http.CorsPreflightOptions | Struct | None
    create_default_stage: bool | None
    default_authorization_scopes: Sequence[str] | None
    default_authorizer: http.IHttpRouteAuthorizer | None
    default_domain_mapping: http.DomainMappingOptions | Struct | None
    description: str | None
    disable_execute_api_endpoint: bool | None
    ip_address_type: http.IpAddressType | None
    route_selection_expression: bool | None


class RestApiOptions(TypedDict, total=False):
    """Those of `aws_apigateway.LambdaRestApi`, but `handler`."""

    api_key_source_type: rest.ApiKeySourceType | None
    binary_media_types: Sequence[str] | None
    clone_from: rest.IRestApi | None
    cloud_watch_role: bool | None
    cloud_watch_role_removal_policy: RemovalPolicy | None
    default_cors_preflight_options: rest.CorsOptions | Struct | None
    default_integration: rest.Integration | None
    default_method_options: rest.MethodOptions | Struct | None
    deploy: bool | None
    deploy_options: rest.StageOptions | Struct | None
    description: str | None
    disable_execute_api_endpoint: bool | None
    domain_name: rest.DomainNameOptions | Struct | None
    endpoint_configuration: rest.EndpointConfiguration | Struct | None
    endpoint_export_name: str | None
    endpoint_types: Sequence[rest.EndpointType] | None
    fail_on_warnings: bool | None
    integration_options: rest.LambdaIntegrationOptions | Struct | None
    min_compression_size: Size | None
    minimum_compression_size: float | None
    parameters: Mapping[str, str] | None
    policy: iam.PolicyDocument | None
    proxy: bool | None
    rest_api_name: str | None
    retain_deployments: bool | None
