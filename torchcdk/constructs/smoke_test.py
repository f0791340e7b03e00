"""The pipeline's smoke test of one function: synth records its replies, and a step compares."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from aws_cdk import CfnOutput, Stack, Stage, Tags, pipelines
from aws_cdk import aws_iam as iam

from torchcdk.constructs.function import TorchFunction

RECORDS = "smoke.out"
_TAG = "torchcdk:smoke-test"
_PATH_KEYS = (
    *("source", "export", "model_file", "labels", "tokenizer", "signature", "examples"),
    *("models", "hooks", "requirements", "hook_files"),
)


class SmokeTest:
    def __init__(self, function: TorchFunction, stage: Stage) -> None:
        self._function = function
        path = function.node.path.removeprefix(f"{stage.node.path}/")
        self._name = re.sub(r"[^A-Za-z0-9]+", "-", path)
        self._record = f"{RECORDS}/{self._name}.json"

    def record_command(self) -> str:
        given, handler_dir = self._function.document, self._function.handler_dir
        file = given.path.absolute().parent.resolve() / given.path.name
        settings = (
            _relative(file) if given.mapping is None else json.dumps(_portable(given.mapping))
        )
        command = ["torchcdk", "smoke", settings, f"--record={self._record}"]
        if not self._function.models.names:
            [model] = self._function.models
            # A followed source stays as it is written, so a new model leaves the pipeline alone.
            address, path = model.followed or model.settings.address, model.settings.source
            if source := address or (path and _relative(path)):
                command.append(f"--source={source}")
        if handler_dir:
            command.append(f"--handler-dir={_relative(handler_dir)}")
        if self._function.s3_client:
            command.append("--s3-client")
        if not self._function.model_layer:
            command.append("--package=image")
        return shlex.join(command)

    def step(
        self,
        source: pipelines.IFileSetProducer,
        records: pipelines.FileSet,
        install_commands: Sequence[str],
    ) -> pipelines.CodeBuildStep:
        arn = CfnOutput(self._function, "SmokeTarget", value=self._function.target.function_arn)
        expected = shlex.quote(f"--expected={self._record}")
        return pipelines.CodeBuildStep(
            f"Smoke-{self._name}",
            input=source,
            additional_inputs={RECORDS: records},
            env_from_cfn_outputs={"FUNCTION": arn},
            install_commands=list(install_commands),
            commands=[f'torchcdk smoke {expected} --function="$FUNCTION"'],
            role_policy_statements=[self._invoke_access()],
        )

    def _invoke_access(self) -> iam.PolicyStatement:
        """By a tag, since the function has no name until its stage is deployed."""
        stack = Stack.of(self._function)
        Tags.of(self._function).add(_TAG, stack.stack_name)
        return iam.PolicyStatement(
            actions=["lambda:InvokeFunction"],
            resources=[stack.format_arn(service="lambda", resource="function:*")],
            conditions={"StringEquals": {f"aws:ResourceTag/{_TAG}": stack.stack_name}},
        )


def _portable(keys: Mapping[str, object]) -> dict[str, object]:
    """A path that was made from `__file__` names a folder that CodeBuild does not have."""

    def portable(value: object) -> object:
        if isinstance(value, list):
            return [portable(one) for one in value]
        if isinstance(value, dict):  # the `models`
            return {
                k: _portable(v) if isinstance(v, dict) else portable(v) for k, v in value.items()
            }
        if isinstance(value, str) and Path(value).is_absolute():
            return _relative(Path(value).resolve())
        return value

    paths = {*_PATH_KEYS} - ({"labels"} if isinstance(keys.get("labels"), list) else set())
    return {key: portable(v) if key in paths else v for key, v in keys.items()}


def _relative(path: Path) -> str:
    """As CodeBuild's clone has it, whichever system made the template."""
    return Path(os.path.relpath(path, Path.cwd().resolve())).as_posix()
