"""The host downloads what the builder is made of, so the user's mirrors and proxies apply."""

import ast
import os
import re
import subprocess
import sys
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from torchcdk import pins
from torchcdk.bundling.toolchain.download import download
from torchcdk.cache.files import atomic_write, sha256_of
from torchcdk.cache.store import cache_dir, scratch_folder
from torchcdk.errors import BuildError
from torchcdk.progress import step

# PyPI's Linux wheel of torch is the CUDA build.
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def _downloads() -> Path:
    (folder := cache_dir() / "downloads").mkdir(parents=True, exist_ok=True)
    return folder


def fetch_conda_packages() -> list[Path]:
    from rattler import Channel

    channel = os.environ.get("TORCHCDK_CONDA_CHANNEL") or Channel("conda-forge").base_url
    packages = pins.conda_packages()

    def fetch(pin: pins.Pin) -> Path:
        download(f"{channel.rstrip('/')}/{pin.name}", _downloads() / pin.name, pin.sha256)
        return _downloads() / pin.name

    files: list[Path] = []
    with step("Downloading the compiler and libraries") as update, ThreadPoolExecutor(4) as pool:
        for file in pool.map(fetch, packages):
            files.append(file)
            update(f"[{len(files)}/{len(packages)}]")
    return files


def fetch_wheels() -> list[Path]:
    def is_whole(pin: pins.Pin) -> bool:
        return (file := _downloads() / pin.file).exists() and sha256_of(file) == pin.sha256

    if missing := [pin for pin in pins.wheels() if not is_whole(pin)]:
        with step("Downloading the builder's Python packages"):
            _pip_download(*("==".join(pin.file.split("-")[:2]) for pin in missing))
    for pin in missing:
        if not is_whole(pin):
            raise BuildError(f"pip gave a {pin.file} that is not the pinned one. Check its index.")
    return [_downloads() / pin.file for pin in pins.wheels()]


def fetch_torch(version: str) -> Path:
    """The pinned release must have its hash. Another, asked for by the user, need only be whole."""

    def kept() -> Path | None:
        for wheel in _downloads().glob(f"torch-{version}+cpu-*.whl"):
            if version == pins.TORCH_VERSION:
                if sha256_of(wheel) == pins.TORCH_WHEEL.sha256:
                    return wheel
            elif _is_sound(wheel):
                return wheel
            wheel.unlink()
        return None

    if wheel := kept():
        return wheel
    with step(f"Downloading PyTorch {version}"):
        with suppress(BuildError):
            _pip_download(f"torch=={version}+cpu")
        if not (wheel := kept()):
            _pip_download(f"torch=={version}+cpu", "--index-url", TORCH_CPU_INDEX)
    if not (wheel := wheel or kept()):
        raise BuildError(
            f"pip gave a wheel of torch {version} that is damaged, or is not the pinned one. "
            "Check its index and any proxy, and try again."
        )
    return wheel


def fetch_aws_lambda_sources() -> Path:
    """pip would build a source distribution just to download it, so ask its index directly."""
    pin = pins.AWS_LAMBDA_SOURCES
    target = _downloads() / pin.file
    if target.exists() and sha256_of(target) == pin.sha256:
        return target
    import httpx2
    from unearth import PackageFinder  # slow to import

    settings = _pip_settings()
    finder = PackageFinder(
        index_urls=settings.get("index-url", "").split(),
        trusted_hosts=settings.get("trusted-host", "").split(),
        ignore_compatibility=True,
    )
    with step("Downloading aws-lambda-cpp"), atomic_write(target) as partial:
        try:
            packages = finder.find_all_packages(pin.file.partition("-")[0], allow_yanked=True)
            link = next((one.link for one in packages if one.link.filename == pin.file), None)
            if link is None:
                raise BuildError(
                    f"pip's index does not list {pin.file}, which holds aws-lambda-cpp."
                )
            (response := finder.session.get(link.normalized)).raise_for_status()
        except httpx2.HTTPError as error:
            raise BuildError(f"Cannot reach pip's index for {pin.file}: {error}") from None
        partial.write_bytes(response.content)
        if sha256_of(partial) != pin.sha256:
            raise BuildError(f"pip's index gave a {pin.file} that is not the pinned one.")
    return target


def _pip_settings() -> dict[str, str]:
    """What the user has configured for `pip download`, in files or the environment."""
    listing = subprocess.check_output(
        [sys.executable, "-m", "pip", "config", "list"], text=True, errors="replace"
    )
    return {
        name: ast.literal_eval(value)
        for section in ("global", "download", ":env:")
        for name, value in re.findall(rf"^{section}\.([\w-]+)=(.*)", listing, re.MULTILINE)
    }


def _is_sound(wheel: Path) -> bool:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, OSError):
        return False


def _pip_download(*arguments: str) -> None:
    with scratch_folder() as folder:
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", str(folder)]
        done = subprocess.run(
            [*command, *pins.WHEEL_TAGS, *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode:
            raise BuildError(f"pip cannot download the builder's packages:\n{done.stderr[-1500:]}")
        for file in folder.iterdir():
            file.replace(_downloads() / file.name)
