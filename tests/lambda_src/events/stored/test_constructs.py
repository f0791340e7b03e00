import json
from contextlib import nullcontext

import pytest
from aws_cdk import Aws, CfnParameter, Duration, Fn, Stack, Stage
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_ssm as ssm
from aws_cdk.assertions import Match, Template

from torchcdk import BucketInference, BulkInference, QueueInference, Rollout, TorchFunction
from torchcdk.errors import TorchCdkError
from torchcdk.testing import offline_app

DOORS = [QueueInference, BucketInference, BulkInference]


@pytest.fixture
def stack():
    return Stack(offline_app(), "Doors")


@pytest.fixture
def make_function(stack, scoring_settings):
    def make(s3_client=True, **options):
        return TorchFunction(stack, "Fn", settings=scoring_settings, s3_client=s3_client, **options)

    return make


def properties(stack, kind):
    found = Template.from_stack(stack).find_resources(kind)
    return {name: resource.get("Properties", {}) for name, resource in found.items()}


def flat(value):
    """A template's string, with "<>" for each part that only a deployment knows."""
    if isinstance(value, str):
        return value
    return "".join(map(flat, value["Fn::Join"][1])) if "Fn::Join" in value else "<>"


def listed(value):
    return value if isinstance(value, list) else [value]


def s3_grants(stack, role):
    return {
        (action, flat(resource).removeprefix("arn:<>:s3:::"))
        for policy in properties(stack, "AWS::IAM::Policy").values()
        if policy["Roles"][0]["Ref"].startswith(role)
        for statement in policy["PolicyDocument"]["Statement"]
        for action in listed(statement["Action"])
        for resource in listed(statement["Resource"])
        if action.startswith("s3:")
    }


def definition(stack):
    (machine,) = properties(stack, "AWS::StepFunctions::StateMachine").values()
    return json.loads(flat(machine["DefinitionString"]))


@pytest.mark.parametrize("door", DOORS)
def test_a_function_with_no_s3_client_is_refused(stack, make_function, door):
    with pytest.raises(TorchCdkError, match="s3_client=True"):
        door(stack, "Door", function=make_function(s3_client=False))


def test_buckets_and_queues_are_encrypted_and_need_tls(stack, make_function):
    function = make_function()
    for door in DOORS:
        door(stack, door.__name__, function=function)
    template = Template.from_stack(stack)
    template.all_resources_properties("AWS::S3::Bucket", {"BucketEncryption": Match.any_value()})
    template.all_resources_properties("AWS::SQS::Queue", {"SqsManagedSseEnabled": True})
    denial = {"Effect": "Deny", "Condition": {"Bool": {"aws:SecureTransport": "false"}}}
    policy = {"PolicyDocument": {"Statement": Match.array_with([Match.object_like(denial)])}}
    for kind, count in (("AWS::S3::Bucket", 5), ("AWS::SQS::Queue", 4)):
        template.resource_count_is(kind, count)
        template.resource_properties_count_is(f"{kind}Policy", policy, count)


def test_roles_reach_only_their_own_prefixes(stack, make_function):
    function = make_function()
    bucket = s3.Bucket.from_bucket_name(stack, "Shared", "shared")
    shared = {"function": function, "results_bucket": bucket}
    QueueInference(stack, "Queue", results_prefix="q/", **shared)
    BucketInference(stack, "Uploads", bucket=bucket, prefix="new/", results_prefix="u/", **shared)
    BulkInference(stack, "Bulk", bucket=bucket, prefix="data/", results_prefix="b/", **shared)
    assert s3_grants(stack, "FnRole") == {
        *(("s3:PutObject", f"shared/{name}/*") for name in ("q", "u", "b")),
        *(("s3:GetObject", f"shared/{name}/*") for name in ("new", "data", "b/_work")),
    }
    outside_work = {
        grant for grant in s3_grants(stack, "BulkStateMachine") if grant[1] != "shared/b/_work/*"
    }
    assert outside_work == {("s3:ListBucket", "shared")}
    assert '"s3:prefix": ["data/*"]' in json.dumps(properties(stack, "AWS::IAM::Policy"))


def kms_statements(policies, field):
    return [
        (listed(statement["Action"]), statement.get("Condition"))
        for policy in policies.values()
        for statement in policy[field]["Statement"]
        if listed(statement["Action"])[0].startswith("kms:") and statement["Action"] != "kms:*"
    ]


def test_a_key_is_used_only_through_its_services_and_for_this_account(stack, make_function):
    BucketInference(stack, "Door", function=make_function(), encryption_key=kms.Key(stack, "Key"))
    s3_only, sqs_only = (
        {"StringLike": {"kms:ViaService": f"{name}.*.amazonaws.com"}} for name in ("s3", "sqs")
    )
    writing = ["kms:Decrypt", "kms:GenerateDataKey"]
    assert kms_statements(properties(stack, "AWS::IAM::Policy"), "PolicyDocument") == [
        (writing, s3_only),
        (["kms:Decrypt"], sqs_only),
    ]
    assert kms_statements(properties(stack, "AWS::KMS::Key"), "KeyPolicy") == [
        (writing, {"StringEquals": {"aws:SourceAccount": {"Ref": "AWS::AccountId"}}})
    ]


def test_a_bucket_with_its_own_key_grants_it(stack, make_function):
    bucket = s3.Bucket(stack, "Inputs", encryption_key=kms.Key(stack, "Key"))
    BucketInference(stack, "Uploads", function=make_function(), bucket=bucket)
    assert "kms:Decrypt" in json.dumps(properties(stack, "AWS::IAM::Policy"))


@pytest.mark.parametrize("door", [QueueInference, BucketInference])
def test_queues_are_kept_and_dead_letters_are_watched(stack, make_function, door):
    made = door(stack, "Door", function=make_function(), max_attempts=2)
    template = Template.from_stack(stack)
    kept = {"DeletionPolicy": "Retain", "UpdateReplacePolicy": "Retain"}
    template.all_resources("AWS::SQS::Queue", kept)
    alarms = properties(stack, "AWS::CloudWatch::Alarm")
    alarm = alarms[stack.get_logical_id(made.dead_letter_alarm.node.default_child)]
    assert alarm["Dimensions"][0]["Value"] == stack.resolve(made.dead_letter_queue.queue_name)
    assert alarm["MetricName"] == "ApproximateNumberOfMessagesVisible"
    assert (alarm["ComparisonOperator"], alarm["Threshold"]) == ("GreaterThanThreshold", 0)
    assert attempts(stack) == 2


def attempts(stack):
    functions = properties(stack, "AWS::Lambda::Function")
    (ours,) = (one for name, one in functions.items() if name.startswith("Fn"))
    (route,) = json.loads(flat(ours["Environment"]["Variables"]["TORCHCDK_ROUTES"]))
    return route["attempts"]


def test_a_queue_of_your_own_tells_its_last_attempt(stack, make_function):
    redrive = sqs.DeadLetterQueue(queue=sqs.Queue(stack, "Dead"), max_receive_count=7)
    queue = sqs.Queue(stack, "Own", dead_letter_queue=redrive)
    assert QueueInference(stack, "Door", function=make_function(), queue=queue).dead_letter_alarm
    assert attempts(stack) == 7


def test_a_queue_reports_failures_and_has_dead_letters(stack, make_function):
    function = make_function(timeout=Duration.seconds(10))
    QueueInference(stack, "Door", function=function, fifo=True, max_concurrency=4)
    template = Template.from_stack(stack)
    template.has_resource_properties(
        "AWS::Lambda::EventSourceMapping",
        {
            "FunctionResponseTypes": ["ReportBatchItemFailures"],
            "ScalingConfig": {"MaximumConcurrency": 4},
        },
    )
    template.all_resources_properties("AWS::SQS::Queue", {"FifoQueue": True})
    template.has_resource_properties(
        "AWS::SQS::Queue", {"VisibilityTimeout": 60, "RedrivePolicy": {"maxReceiveCount": 5}}
    )


def test_a_queue_of_your_own_keeps_its_own_options(stack, make_function):
    options = {"function": make_function(), "queue": sqs.Queue(stack, "Own")}
    assert QueueInference(stack, "Door", **options).dead_letter_queue is None
    with pytest.raises(TorchCdkError, match="Set them on that queue"):
        QueueInference(stack, "Other", max_attempts=2, **options)


def test_a_message_cannot_return_while_it_is_being_answered(stack, make_function):
    with pytest.raises(TorchCdkError, match="at least the function's timeout of 30"):
        QueueInference(stack, "Door", function=make_function(), retry_after=Duration.seconds(5))


def test_front_doors_call_the_live_alias(stack, make_function):
    function = make_function(rollout=Rollout())
    QueueInference(stack, "Queue", function=function)
    BulkInference(stack, "Bulk", function=function)
    (mapping,) = properties(stack, "AWS::Lambda::EventSourceMapping").values()
    assert flat(mapping["FunctionName"]).endswith(":live")
    (alias,) = properties(stack, "AWS::Lambda::Alias")
    assert alias in json.dumps(properties(stack, "AWS::StepFunctions::StateMachine"))


@pytest.mark.parametrize(("prefix", "results"), [("", "out/"), ("in/", "in/out/"), ("a/b/", "a/")])
def test_results_cannot_trigger_the_function(stack, make_function, prefix, results):
    bucket = s3.Bucket(stack, "Shared")
    options = {"bucket": bucket, "results_bucket": bucket, "results_prefix": results}
    with pytest.raises(TorchCdkError, match="its own results"):
        BucketInference(stack, "Door", function=make_function(), prefix=prefix, **options)


def test_nor_can_those_of_another_front_door(stack, make_function):
    function = make_function()
    one, same = (s3.Bucket.from_bucket_name(stack, name, "shared") for name in ("One", "Same"))
    QueueInference(stack, "Queue", function=function, results_bucket=one)
    with pytest.raises(TorchCdkError, match=r"Doors/Queue writes .* Doors/Uploads reads"):
        BucketInference(stack, "Uploads", function=function, bucket=same)


def outcome(clashes):
    return pytest.raises(TorchCdkError, match="overwrite") if clashes else nullcontext()


Queue, Bucket, Bulk = DOORS


@pytest.mark.parametrize(
    ("one", "other", "clashes"),
    [
        ((Bucket, {}), (Bucket, {}), True),
        ((Bucket, {}), (Bucket, {"results_prefix": "results/b/"}), True),
        ((Bucket, {"prefix": "b/"}), (Bucket, {"results_prefix": "results/b/"}), True),
        ((Bucket, {"suffix": ".tar.gz"}), (Bucket, {"suffix": ".gz"}), True),
        ((Bucket, {"prefix": "a/"}), (Bucket, {"prefix": "b/"}), False),
        ((Bucket, {"suffix": ".png"}), (Bucket, {"suffix": ".jpg"}), False),
        ((Queue, {}), (Bucket, {}), True),
        ((Queue, {}), (Bucket, {"prefix": "a/"}), False),
        ((Queue, {}), (Bucket, {"suffix": ".jpg"}), False),
        ((Queue, {}), (Queue, {}), False),
        ((Queue, {}), (Bulk, {}), False),
        ((Bulk, {}), (Bulk, {}), True),
        ((Bulk, {}), (Bucket, {}), True),
        ((Bulk, {}), (Bulk, {"results_prefix": "other/"}), False),
    ],
)
def test_no_two_doors_share_a_key(stack, make_function, one, other, clashes):
    shared = {"function": make_function(), "results_bucket": s3.Bucket(stack, "Results")}
    one[0](stack, "One", **one[1], **shared)
    with outcome(clashes):
        other[0](stack, "Other", **other[1], **shared)


@pytest.mark.parametrize(
    ("name", "clashes"),
    [
        (lambda stack: "out", True),
        (lambda stack: Fn.import_value("Results"), True),
        (lambda stack: ssm.StringParameter.value_for_string_parameter(stack, "/results"), True),
        (lambda stack: f"out-{Aws.ACCOUNT_ID}", True),
        (lambda stack: f"out-{Aws.STACK_NAME}", False),
        (lambda stack: CfnParameter(stack, "Name").value_as_string, False),
    ],
)
def test_nor_do_those_of_two_stages(scoring_settings, name, clashes):
    app = offline_app()

    def add(stage):
        stack = Stack(Stage(app, stage), "Model")
        function = TorchFunction(stack, "Fn", settings=scoring_settings, s3_client=True)
        bucket = s3.Bucket.from_bucket_name(stack, "Results", name(stack))
        BucketInference(stack, "Door", function=function, results_bucket=bucket)

    add("Staging")
    with outcome(clashes):
        add("Production")


def test_a_bucket_is_known_by_its_name_too(stack, make_function):
    function, made = make_function(), s3.Bucket(stack, "Made", bucket_name="out")
    BucketInference(stack, "One", function=function, results_bucket=made)
    named = s3.Bucket.from_bucket_arn(stack, "Named", "arn:aws:s3:::out")
    with pytest.raises(TorchCdkError, match=r"Doors/Other writes .* Doors/One writes"):
        BucketInference(stack, "Other", function=function, results_bucket=named)


@pytest.mark.parametrize("prefix", ["*", "/out/", "s3://bucket/out/", "${aws:username}/"])
def test_a_prefix_is_plain_text(stack, make_function, prefix):
    with pytest.raises(TorchCdkError, match="plain start of a key"):
        QueueInference(stack, "Door", function=make_function(), results_prefix=prefix)


def test_notification_filters_are_form_encoded(stack, make_function):
    BucketInference(stack, "Door", function=make_function(), prefix="day=1/new photos/")
    (custom,) = properties(stack, "Custom::S3BucketNotifications").values()
    (target,) = custom["NotificationConfiguration"]["QueueConfigurations"]
    assert target["Filter"]["Key"]["FilterRules"] == [
        {"Name": "prefix", "Value": "day%3D1/new+photos/"}
    ]


def test_bulk_bounds_its_concurrency_and_what_its_states_hold(stack, make_function):
    BulkInference(stack, "Bulk", function=make_function(), max_concurrency=7)
    states = definition(stack)["States"]
    for state in (states["Objects"], states["Rows"]):
        assert state["MaxConcurrency"] == 7
        assert "ResultWriter" in state
    assert states["Objects"]["ItemBatcher"] == {
        "MaxItemsPerBatch": 100,
        "MaxInputBytesPerBatch": 128 * 1024,
        "BatchInput": {"job.$": "$.job"},
    }


@pytest.mark.parametrize("error", ["ServiceException", "CodeArtifactUserPendingException"])
def test_bulk_outwaits_lambdas_own_faults(stack, make_function, error):
    BulkInference(stack, "Bulk", function=make_function())
    states = definition(stack)["States"]
    for task in (states["Plan"], states["Rows"]["ItemProcessor"]["States"]["Score rows"]):
        (retry,) = [retry for retry in task["Retry"] if f"Lambda.{error}" in retry["ErrorEquals"]]
        assert retry["MaxAttempts"] == 6
        assert task["Retry"][-1]["ErrorEquals"] == ["States.ALL"]


@pytest.mark.parametrize("option", ["max_concurrency", "objects_per_batch", "rows_per_batch"])
def test_bulk_has_no_unbounded_setting(stack, make_function, option):
    with pytest.raises(TorchCdkError, match=f"{option} is 0"):
        BulkInference(stack, "Bulk", function=make_function(), **{option: 0})
