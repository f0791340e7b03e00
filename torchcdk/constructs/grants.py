"""Where a function's permissions are written."""

from typing import cast

from aws_cdk import Names, Resource, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import IConstruct


def grantee_for(function: lambda_.Function, resource: IConstruct) -> iam.IGrantable:
    """What to grant `resource` to, so that the function may use it.

    A role from another stack cannot name a resource of the function's stack, which depends on it.
    It gets a policy in the function's stack instead.
    """
    stack, role = Stack.of(function), cast(iam.IRole, function.role)
    is_local = Resource.is_owned_resource(resource) and Stack.of(resource) is stack
    if Stack.of(role) is stack or not is_local:
        return function
    if found := function.node.try_find_child("Access"):
        return cast(iam.Policy, found)
    # Functions in several stacks may share the role, so the name must tell the stack.
    name = Names.unique_resource_name(function, max_length=128)
    policy = iam.Policy(function, "Access", policy_name=name)
    role.attach_inline_policy(policy)
    function.node.find_child("Resource").node.add_dependency(policy)
    return policy
