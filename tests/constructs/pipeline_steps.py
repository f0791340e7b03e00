"""Runs a pipeline's CodeBuild steps from its template, since ministack has no CodePipeline."""

import json
import shutil
import subprocess

CONNECTION = "arn:aws:codeconnections:us-east-1:000000000000:connection/0a1b2c3d"


def resources(template, kind):
    return [r.get("Properties", {}) for r in template["Resources"].values() if r["Type"] == kind]


def build_specs(template):
    """By the step's name, for the steps whose commands hold no deploy-time value."""
    return {
        project["Description"].rpartition("/")[2]: json.loads(project["Source"]["BuildSpec"])
        for project in resources(template, "AWS::CodeBuild::Project")
        if isinstance(project["Source"]["BuildSpec"], str)
    }


def run_step(spec, repository, clone, env):
    """As CodeBuild does: in a new clone, with all commands in one shell."""
    subprocess.run(["git", "clone", "--quiet", repository, clone], check=True)
    phases = spec["phases"]
    commands = [*phases["install"]["commands"], *phases["build"]["commands"]]
    return subprocess.run(
        ["bash", "-e", "-c", "\n".join(commands)], cwd=clone, env=env, stdin=subprocess.DEVNULL
    ).returncode


def run_pipeline(template, repository, folder, ministack, env):
    """Synth, the deployment of staging, and its smoke test."""
    specs = build_specs(template)
    assert run_step(specs["Synth"], repository, folder / "synth", env) == 0

    (assembly,) = (folder / "synth" / "cdk.out").glob("assembly-*Staging")
    outputs = ministack.cdk_deploy("--app", str(assembly), "**")
    (function,) = [value for name, value in outputs.items() if "SmokeTarget" in name]

    (artifact,) = [n for n in specs["Synth"]["artifacts"]["secondary-artifacts"] if "smoke" in n]
    records = shutil.copytree(folder / "synth" / "smoke.out", folder / "records")
    env = env | {"FUNCTION": function, f"CODEBUILD_SRC_DIR_{artifact}": str(records)}
    assert (
        run_step(specs["Smoke-" + next(records.iterdir()).stem], repository, folder / "smoke", env)
        == 0
    )
    return function
