"""ministack, a local stand-in for AWS, and the CDK CLI and boto3 pointed at it alone."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import boto3
import botocore.session
import httpx2

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools" / "bin"
ACCOUNT = "000000000000"
REGION = "us-east-1"


def loopback_environment(url: str, home: Path) -> dict[str, str]:
    """This process's environment, with every way to a real account or a telemetry host shut."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "CDK_DEFAULT_"))}
    no_proxy = ",".join(filter(None, ["127.0.0.1,localhost", os.environ.get("no_proxy")]))
    return kept | {
        "PATH": os.pathsep.join([str(TOOLS), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "no_proxy": no_proxy,
        "NO_PROXY": no_proxy,
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_S3": url,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_CONFIG_FILE": str(home / "aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(home / "aws-credentials"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "CDK_HOME": str(home / "cdk"),
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "1",
        "CDK_NOTICES": "false",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }


class Emulator:
    """A running ministack. `running_emulator` starts one."""

    def __init__(self, port: int, folder: Path) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self.folder = folder
        self.env = loopback_environment(self.url, folder)
        self.log: IO[bytes] | None = None
        """Where the CDK CLI writes, if not to the terminal."""
        self._bootstrapped = False

    def client(self, service: str, **options: Any) -> Any:
        session = botocore.session.Session(
            session_vars={
                "profile": (None, None, None, None),
                "config_file": (None, None, self.env["AWS_CONFIG_FILE"], None),
                "credentials_file": (None, None, self.env["AWS_SHARED_CREDENTIALS_FILE"], None),
            }
        )
        session.set_credentials(self.env["AWS_ACCESS_KEY_ID"], self.env["AWS_SECRET_ACCESS_KEY"])
        make: Any = boto3.Session(botocore_session=session, region_name=REGION).client
        return make(service, endpoint_url=self.url, **options)

    def cdk(
        self, *arguments: str, cwd: Path | None = None, env: dict[str, str] | None = None
    ) -> None:
        """Runs the CDK CLI. An `env` must be made from `self.env`."""
        command = [str(TOOLS / "cdk"), "--no-notices", *arguments]
        subprocess.run(
            command,
            cwd=cwd or self.folder,
            env=env or self.env,
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
            check=True,
        )

    def bootstrap(self) -> None:
        if not self._bootstrapped:
            self.cdk("bootstrap", f"aws://{ACCOUNT}/{REGION}")
            self._bootstrapped = True

    def cdk_deploy(
        self, *arguments: str, cwd: Path | None = None, env: dict[str, str] | None = None
    ) -> dict[str, str]:
        """Runs `cdk deploy` and mounts the layers. Gives the outputs of the deployed stacks."""
        self.bootstrap()
        file = self.folder / "outputs.json"
        flags = ("--require-approval=never", "--progress=events", f"--outputs-file={file}")
        self.cdk("deploy", *flags, *arguments, cwd=cwd, env=env)
        self.mount_layers()
        stacks: dict[str, dict[str, str]] = json.loads(file.read_text())
        return {name: value for outputs in stacks.values() for name, value in outputs.items()}

    def mount_layers(self) -> None:
        """ministack puts nothing at /opt, so each function is pointed at a copy of its layer."""
        client = self.client("lambda")
        for page in client.get_paginator("list_functions").paginate():
            for function in page["Functions"]:
                name = function["FunctionName"]
                for alias in client.list_aliases(FunctionName=name)["Aliases"]:
                    version = client.get_function_configuration(
                        FunctionName=name, Qualifier=alias["FunctionVersion"]
                    )
                    # A version cannot be changed, so the alias gets a twin of its own.
                    if self._mount(client, version):
                        twin = client.publish_version(FunctionName=name)["Version"]
                        client.update_alias(
                            FunctionName=name, Name=alias["Name"], FunctionVersion=twin
                        )
                self._mount(client, function)

    def _mount(self, client: Any, function: dict[str, Any]) -> bool:
        """Says whether the function had to be changed."""
        if not function.get("Layers"):
            return False
        folder = str(self._download(client, function["Layers"][-1]["Arn"]))
        variables = function.get("Environment", {}).get("Variables", {})
        if variables.get("TORCHCDK_LAYER_DIR") == folder:
            return False
        name = function["FunctionName"]
        client.update_function_configuration(
            FunctionName=name, Environment={"Variables": variables | {"TORCHCDK_LAYER_DIR": folder}}
        )
        client.get_waiter("function_updated_v2").wait(FunctionName=name)
        return True

    def _download(self, client: Any, arn: str) -> Path:
        folder = self.folder / "layers" / "-".join(arn.split(":")[-2:])
        if not folder.exists():
            location = httpx2.URL(client.get_layer_version_by_arn(Arn=arn)["Content"]["Location"])
            reply = httpx2.get(self.url + location.raw_path.decode(), trust_env=False, timeout=60)
            archive = self.folder / "layer.zip"
            archive.write_bytes(reply.raise_for_status().content)
            shutil.unpack_archive(archive, folder)
        return folder


@contextmanager
def running_emulator() -> Iterator[Emulator]:
    """Starts ministack on a free loopback port, and ends it with the functions that it ran."""
    port = _free_port()
    with tempfile.TemporaryDirectory(prefix="ministack-", ignore_cleanup_errors=True) as name:
        emulator = Emulator(port, Path(name))
        log = emulator.folder / "ministack.log"
        env = emulator.env | {
            "BIND_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(port),
            "LAMBDA_EXECUTOR": "local",
            "TMPDIR": name,
        }
        with log.open("wb") as output:
            server = subprocess.Popen(
                [TOOLS / "ministack"],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            _await_port(server, port, log)
            yield emulator
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _await_port(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return
        time.sleep(0.2)
    raise RuntimeError(f"ministack did not start:\n{log.read_text()}")
