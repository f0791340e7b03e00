"""A company's app: a shared stack, a permissions boundary, tags, a key and a nightly model.

With `-c pinned=ADDRESS` it keeps to what the last release could deploy, from that pinned model.
"""

from pathlib import Path

from aws_cdk import App, CfnOutput, Environment, Stack, Tags
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda_destinations as destinations
from aws_cdk import aws_logs as logs
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_ssm as ssm

import torchcdk
from torchcdk import BucketInference, QueueInference, Rollout, TorchFunction

ENV = Environment(account="000000000000", region="us-east-1")
MODEL = {
    "settings": Path(__file__).with_name("settings.yaml"),
    "s3_client": True,
    "bundling": "local",
}


class Shared(Stack):
    """The platform team's."""

    def __init__(self, app):
        super().__init__(app, "Shared", env=ENV)
        allowed = iam.PolicyStatement(actions=["kms:*", "logs:*", "s3:*", "sqs:*"], resources=["*"])
        self.boundary = iam.ManagedPolicy(self, "Boundary", statements=[allowed])
        self.key = kms.Key(self, "Key")
        self.role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        self.uploads = s3.Bucket(self, "Uploads")
        self.failures = sqs.Queue(self, "Failures")
        CfnOutput(self, "UploadsBucket", value=self.uploads.bucket_name)


class Online(Stack):
    def __init__(self, app, shared, source):
        super().__init__(app, "Online", env=ENV)
        previous = self.node.try_get_context("previous")
        split = {"split": torchcdk.Split(previous_version=previous)} if previous else {}
        function = TorchFunction(
            self,
            "Churn",
            source=source,
            rollout=Rollout(**split),
            on_failure=destinations.SqsDestination(shared.failures),
            retry_attempts=1,
            **MODEL,
        )
        iam.PermissionsBoundary.of(function).apply(shared.boundary)
        Tags.of(function).add("team", "growth")
        function.log_group.add_metric_filter(
            "Errors",
            filter_pattern=logs.FilterPattern.all_terms("ERROR"),
            metric_namespace="growth",
            metric_name="ChurnErrors",
        )
        QueueInference(self, "Requests", function=function)
        CfnOutput(self, "Live", value=function.target.function_arn)


class Batch(Stack):
    def __init__(self, app, shared):
        super().__init__(app, "Batch", env=ENV)
        function = TorchFunction(
            self,
            "Churn",
            source=ssm.StringParameter.value_from_lookup(self, "/models/churn"),
            role=shared.role,
            encryption_key=shared.key,
            memory_size=None,
            **MODEL,
        )
        uploads = BucketInference(
            self, "Uploads", function=function, bucket=shared.uploads, encryption_key=shared.key
        )
        CfnOutput(self, "ResultsBucket", value=uploads.results_bucket.bucket_name)
        CfnOutput(self, "BatchFunction", value=function.function_name)


def add_stacks(app):
    shared, pinned = Shared(app), app.node.try_get_context("pinned")
    Online(app, shared, pinned)
    if not pinned:
        Batch(app, shared)


if __name__ == "__main__":
    app = App()
    add_stacks(app)
    app.synth()
