"""The roles that a GitHub Actions workflow takes through OIDC, with no stored secret."""

import re
from collections.abc import Sequence

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from torchcdk.constructs.model_access import model_access
from torchcdk.errors import TorchCdkError
from torchcdk.settings.written import FileOrKeys, load_settings

_ISSUER = "token.actions.githubusercontent.com"
_AUDIENCE = "sts.amazonaws.com"


class GitHubRoles(Construct):
    """One role for pull requests, which can only diff, and one with which a branch deploys.

    Both may read the models. The first may read deployed templates, and the second may take CDK's
    bootstrap roles of this account.

    Args:
        repository: OWNER/NAME, in the case that GitHub shows.
        branch: The one branch that may deploy. Default: "main".
        stacks: The names of the stacks whose templates and outputs a pull request may read, in
            which `*` stands for any text. Default: all of this account's.
        lookups: Let a pull request take CDK's lookup role, which reads most of the account. It
            needs that only for a lookup that cdk.context.json lacks. Default: False.
        settings: Those of the app's functions, whose `source` the roles may then read.
        model_buckets: The buckets that an ssm:// or sagemaker:// source may lead to.
        provider_arn: The account's OIDC provider for GitHub, of which it can have only one.
            Default: a new one.
    """

    diff_role: iam.Role
    deploy_role: iam.Role

    def __init__(
        self,
        scope: Construct,
        construct_id: str,
        *,
        repository: str,
        branch: str = "main",
        stacks: Sequence[str] = ("*",),
        lookups: bool = False,
        settings: Sequence[FileOrKeys] = (),
        model_buckets: Sequence[s3.IBucket] | None = None,
        provider_arn: str | None = None,
    ) -> None:
        super().__init__(scope, construct_id)
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
            raise TorchCdkError(f"{self.node.path}: repository is {repository!r}. Give OWNER/NAME.")
        if not re.fullmatch(r"[^\s*?:]+", branch):
            raise TorchCdkError(f"{self.node.path}: branch is {branch!r}. Name one branch.")
        if isinstance(stacks, str) or not stacks:
            raise TorchCdkError(f"{self.node.path}: stacks is {stacks!r}. Give a list of names.")
        if not isinstance(lookups, bool):  # context from the command line is text
            raise TypeError(f"`lookups` must be True or False, not {lookups!r}.")
        self._repository = repository
        self._provider_arn = provider_arn or self._new_provider()
        self.diff_role = self._role("Diff", "pull_request")
        self.diff_role.add_to_policy(self._reading_templates(stacks))
        if lookups:
            self.diff_role.add_to_policy(self._taking("lookup"))
        self.deploy_role = self._role("Deploy", f"ref:refs/heads/{branch}")
        self.deploy_role.add_to_policy(
            self._taking("lookup", "file-publishing", "image-publishing", "deploy")
        )
        addresses = [
            name
            for one in map(load_settings, settings)
            for name in (one.address, one.tokenizer_address)
        ]
        for role in (self.diff_role, self.deploy_role):
            for statement in model_access(self, addresses, model_buckets):
                role.add_to_policy(statement)

    def _new_provider(self) -> str:
        return iam.CfnOIDCProvider(
            self, "Provider", url=f"https://{_ISSUER}", client_id_list=[_AUDIENCE]
        ).attr_arn

    def _role(self, construct_id: str, event: str) -> iam.Role:
        owner, name = self._repository.split("/")
        # A newer repository's tokens give the ids of the owner and the repository as well.
        subjects = [f"repo:{owner}/{name}:{event}", f"repo:{owner}@*/{name}@*:{event}"]
        conditions = {
            "StringEquals": {f"{_ISSUER}:aud": _AUDIENCE},
            "StringLike": {f"{_ISSUER}:sub": subjects},
        }
        return iam.Role(
            self, construct_id, assumed_by=iam.WebIdentityPrincipal(self._provider_arn, conditions)
        )

    def _reading_templates(self, stacks: Sequence[str]) -> iam.PolicyStatement:
        """All that `cdk diff --method=template` calls, with its own credentials if it is refused
        the lookup role. It lists a stack's resources to find its nested stacks."""
        calls = ("DescribeStacks", "GetTemplate", "ListStackResources")
        return iam.PolicyStatement(
            actions=[f"cloudformation:{call}" for call in calls],
            resources=[
                Stack.of(self).format_arn(
                    service="cloudformation", region="*", resource=f"stack/{name}/*"
                )
                for name in stacks
            ],
        )

    def _taking(self, *bootstrap_roles: str) -> iam.PolicyStatement:
        return iam.PolicyStatement(
            actions=["sts:AssumeRole", "sts:TagSession"],
            resources=[Stack.of(self).format_arn(service="iam", region="", resource="role/cdk-*")],
            conditions={
                "StringEquals": {"iam:ResourceTag/aws-cdk:bootstrap-role": list(bootstrap_roles)}
            },
        )
