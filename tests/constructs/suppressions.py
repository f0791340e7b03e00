"""The findings of cdk-nag and cfn-lint that stand, each with its reason.

They are patterns, since the ids of cdk-nag's IAM findings hold hashed logical ids.
"""

NAG = [
    # (construct path, rule, reason)
    (
        r"torchcdk-(queue|bucket|detector|bulk|churn|pipeline)/.*",
        r"S1",
        "Access logs need a bucket of the account's own choosing. The front doors take yours.",
    ),
    (
        r"torchcdk-(queue|bucket|detector|bulk|churn)/(FunctionRole|Jobs/StateMachine/Role)/.*",
        r"IAM5\[Resource::<\w+(Inputs|Results)\w+\.Arn>/[\w/]*\*\]",
        "The keys under the door's own prefixes are known only at run time.",
    ),
    (
        r"torchcdk-(bulk|churn)/Jobs/StateMachine/Role/.*",
        r"IAM5\[Resource::<Function\w+\.Arn>:\*\]",
        "CDK's grant covers the versions of the one function.",
    ),
    (
        r"torchcdk-(bulk|churn)/Jobs/ChildWorkflows/.*",
        r"IAM5\[Resource::.*:execution:<JobsStateMachine\w+\.Name>[/:]\*\]",
        "The state machine's own child executions are named at run time.",
    ),
    (
        r"torchcdk-(bulk|churn)/Jobs/StateMachine/Resource",
        r"SF[12]",
        "Step Functions keeps each job's history, and logs or traces would need `Resource: *`.",
    ),
    (
        r"torchcdk-(bucket|detector)/BucketNotificationsHandler\w+/Role/.*",
        r"IAM4\[.*/AWSLambdaBasicExecutionRole\]",
        "CDK's own function, which runs only during a deployment.",
    ),
    (
        r"torchcdk-http/RestApi/.*",
        r"APIG2",
        "The function checks each request, and API Gateway cannot check images or CSV.",
    ),
    (r"torchcdk-http/RestApi/.*", r"COG4", "Every method needs IAM instead."),
    (
        r"torchcdk-http/RestApi/.*",
        r"APIG3",
        "Only signed requests pass, and a web ACL has a monthly price.",
    ),
    (
        r"torchcdk-http/RestApi/.*",
        r"APIG[16]",
        "A REST API's logs need a role that is set for the whole account, which an example must "
        "not replace. The function logs a line for each request.",
    ),
    (
        r"torchcdk-(rollout|pipeline/Production/Model)/Function/Canary/.*",
        r"IAM4\[.*/AWSCodeDeployRoleForLambdaLimited\]",
        "CDK attaches AWS's narrowest policy for moving an alias, whatever role it is given.",
    ),
    (
        r"torchcdk-pipeline/Delivery/.*",
        r"IAM5\[(Action::s3:\w+\*|Resource::<DeliveryArtifacts\w+\.Arn>/\*)\]",
        "CDK's grants on the pipeline's own bucket.",
    ),
    (
        r"torchcdk-pipeline/Delivery/.*",
        r"IAM5\[Resource::.*(log-group:/aws/codebuild|report-group)/.*\]",
        "CodeBuild names its log streams and reports at run time.",
    ),
    (
        r"torchcdk-pipeline/Delivery/Pipeline/(UpdatePipeline|Assets)/.*",
        r"IAM5\[Resource::(\*|arn:\*:iam::<AWS::AccountId>:role/\*)\]",
        "CDK Pipelines' own roles, which assume the bootstrap roles and read stacks' states.",
    ),
    (
        r"torchcdk-pipeline/Delivery/Pipeline/.*/Smoke-.*",
        r"IAM5\[Resource::.*:function:\*\]",
        "The function has no name yet, so a condition on its tag narrows this to staging's.",
    ),
    (
        r"torchcdk-pipeline/Delivery/.*",
        r"CB4",
        "The bucket encrypts the artifacts. A key is made when production is another account.",
    ),
]

LINT = {
    "W3005": "CDK makes each function depend on the role that it also names.",
    "E3703": "It asks for Fn::Sub where CDK Pipelines writes Fn::Join.",
}
