"""Runs the builder in a container that has no network and sees only the cache."""

import csv
import io
import os
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from torchcdk.bundling.options import BuilderOptions
from torchcdk.cache.code import library_sources
from torchcdk.cache.files import hash_of, write_tree
from torchcdk.cache.store import cache_dir, scratch_folder
from torchcdk.errors import BuildError
from torchcdk.progress import step
from torchcdk.target import TARGET

_PLATFORM = f"--platform={TARGET.docker_platform}"
_CACHE = PurePosixPath("/cache")


def docker_command(options: BuilderOptions) -> list[str]:
    return [os.environ.get("CDK_DOCKER") or "docker", *options.docker_flags]


def docker_problem(docker: list[str]) -> str | None:
    """One sentence on why no engine answers, or None if one does."""
    try:
        done = subprocess.run([*docker, "info"], capture_output=True, timeout=60, check=False)
    except OSError:
        return f"Docker is not installed (there is no `{docker[0]}` command): install and start it."
    except subprocess.TimeoutExpired:
        return "Docker does not answer: restart it and try again."
    if b"permission denied" in done.stderr.lower() and done.returncode:
        return "Docker refuses this user: add the user to the docker group and log in again."
    return "Docker is not running: start it and try again." if done.returncode else None


def _mount(**fields: str) -> str:
    """Docker reads --mount as CSV, so a path may hold commas, colons and spaces."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(f"{k}={value}" for k, value in fields.items())
    return f"--mount={line.getvalue()}"


class DockerRoute:
    name = "in Docker"
    home = PurePosixPath("/torchcdk")

    def __init__(self, options: BuilderOptions) -> None:
        self._docker = docker_command(options)
        self._run_flags = options.docker_run_flags
        # A volume, because the folders of macOS and Windows ignore letter case and are slow to
        # share. One for each cache, whose locks then cover it.
        self._volume = f"torchcdk-{hash_of(str(cache_dir()))[:12]}"
        self.reset = f"run `{self._docker[0]} volume rm {self._volume}`"
        self._image = self._build_image(options)

    def inside(self, path: Path) -> PurePosixPath:
        return _CACHE / path.relative_to(cache_dir()).as_posix()

    @contextmanager
    def command(
        self, arguments: Sequence[str], env: Mapping[str, str]
    ) -> Iterator[tuple[list[str], dict[str, str]]]:
        name = f"torchcdk-{uuid.uuid4().hex[:12]}"
        command = [
            *(*self._docker, "run", "--rm", "--interactive", f"--name={name}", _PLATFORM),
            *("--network=none", "--security-opt=label=disable"),
            _mount(type="volume", source=self._volume, target=str(self.home)),
            _mount(type="bind", source=str(cache_dir()), target=str(_CACHE)),
            *(f"--env={variable}={value}" for variable, value in env.items()),
            *(*self._run_flags, self._image, *arguments),
        ]
        try:
            yield command, dict(os.environ)
        except BaseException:
            # Stopping the client does not stop its container.
            subprocess.run([*self._docker, "rm", "--force", name], capture_output=True, check=False)
            raise

    def _build_image(self, options: BuilderOptions) -> str:
        base = options.base_image or os.environ.get("TORCHCDK_BASE_IMAGE")
        flags = [*([f"--build-arg=BASE_IMAGE={base}"] if base else []), *options.docker_build_flags]
        dockerfile = library_sources()["Dockerfile"]
        image = f"torchcdk-builder:{hash_of(dockerfile.decode(), flags)[:12]}"
        inspect = [*self._docker, "image", "inspect", image]
        if not options.docker_build_flags and not _run(inspect).returncode:
            return image
        with step("Making the builder's image"), scratch_folder() as context:
            write_tree({"Dockerfile": dockerfile}, context)
            done = _run([*self._docker, "build", _PLATFORM, "--tag", image, *flags, str(context)])
        if done.returncode:
            raise BuildError(
                f"Docker cannot make the builder's image:\n{done.stderr[-1500:].strip()}\n"
                "If its base cannot be pulled, set TORCHCDK_BASE_IMAGE to any glibc Linux image."
            )
        return image


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
