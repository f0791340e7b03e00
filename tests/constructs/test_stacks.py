"""Every stack of the app: its snapshot, the linters, and the pipeline's shape."""

import json
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from aws_cdk import Stack, Validations
from cdk_nag import AwsSolutionsChecks

from app import STACKS, add_stacks
from tests.constructs.pipeline_steps import CONNECTION, build_specs, resources
from tests.constructs.suppressions import LINT, NAG
from torchcdk.errors import TorchCdkError
from torchcdk.testing import masked_template, offline_app

CONTEXT = {"stacks": ",".join(STACKS), "repository": "owner/name", "connection": CONNECTION}


def app_with(**context):
    app = offline_app(context)
    add_stacks(app)
    return app


@pytest.fixture(scope="module")
def app():
    return app_with(**CONTEXT)


@pytest.fixture(scope="module")
def templates(app):
    stacks = [child for child in app.node.find_all() if Stack.is_stack(child)]
    return {stack.node.path.removeprefix("torchcdk-"): masked_template(stack) for stack in stacks}


@pytest.mark.parametrize("name", [*STACKS, "pipeline/Staging/Model", "pipeline/Production/Model"])
def test_snapshot(templates, name, snapshot):
    assert templates[name] == snapshot


def test_the_default_is_one_stack():
    assert [stack.stack_name for stack in app_with().synth().stacks] == ["torchcdk-resnet18"]


@pytest.mark.parametrize(
    ("stacks", "advice"), [("htpp", "Choose from resnet18"), ("pipeline", "-c repository=")]
)
def test_wrong_context(stacks, advice):
    with pytest.raises(TorchCdkError, match=advice):
        app_with(stacks=stacks)


def test_cfn_lint(app):
    files = sorted(Path(app.synth().directory).rglob("*.template.json"))
    assert len(files) == len(STACKS) + 2
    command = [Path(sys.executable).with_name("cfn-lint"), "--format=json", "--", *files]
    findings = json.loads(subprocess.run(command, capture_output=True).stdout)
    assert [f["Message"] for f in findings if f["Rule"]["Id"] not in LINT] == []
    assert {f["Message"] for f in findings if f["Rule"]["Id"] == "E3703"} <= {
        "Prefer using Fn::Sub over Fn::Join with an empty delimiter"
    }


def test_cdk_nag():
    app = app_with(**CONTEXT)
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    with suppress(RuntimeError):  # The findings are judged below.
        app.synth()
    report = json.loads(Path(app.outdir, "validation-report.json").read_text())
    findings = {
        (construct["constructPath"], violation["ruleName"].removeprefix("AwsSolutions-"))
        for plugin in report["pluginReports"]
        for violation in plugin["violations"]
        for construct in violation["violatingConstructs"]
    }
    excused = {
        (path, rule): {f for f in findings if re.fullmatch(path, f[0]) and re.fullmatch(rule, f[1])}
        for path, rule, _reason in NAG
    }
    assert findings.difference(*excused.values()) == set()
    assert [pattern for pattern, found in excused.items() if not found] == []


def actions_by_stage(template):
    (pipeline,) = resources(template, "AWS::CodePipeline::Pipeline")
    return {
        stage["Name"]: [a["Name"] for a in sorted(stage["Actions"], key=lambda a: a["RunOrder"])]
        for stage in pipeline["Stages"]
    }


def test_production_follows_the_smoke_test_and_an_approval(templates):
    stages = actions_by_stage(templates["pipeline"])
    assert list(stages)[-2:] == ["Staging", "Production"]
    assert stages["Staging"][-1] == "Smoke-Model-Function"
    assert stages["Production"][0] == "Promote"


def test_the_approval_is_optional_and_survives_self_mutation():
    app = app_with(**CONTEXT | {"stacks": "pipeline", "approval": "false"})
    template = masked_template(app.node.find_child("torchcdk-pipeline"))
    assert "Promote" not in actions_by_stage(template)["Production"]
    commands = build_specs(template)["Synth"]["phases"]["build"]["commands"]
    assert "--context=approval=false" in commands[-3]


def test_synth_has_docker_and_a_cache(templates):
    projects = resources(templates["pipeline"], "AWS::CodeBuild::Project")
    (synth,) = [project for project in projects if project["Description"].endswith("/Synth")]
    assert synth["Environment"]["PrivilegedMode"]
    assert synth["Cache"]["Type"] == "S3"
    cached = build_specs(templates["pipeline"])["Synth"]["cache"]["paths"]
    assert "/root/.cache/torchcdk/**/*" in cached
