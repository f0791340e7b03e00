"""Writes the files of a new app, from the templates in app/ and model/."""

import json
import re
import zlib
from pathlib import Path
from string import Template

from torchcdk.errors import TorchCdkError
from torchcdk.starter.draft import TORCH, draft_settings
from torchcdk.starter.example import example_request
from torchcdk.starter.feature_flags import recommended_flags
from torchcdk.starter.requirement import own_requirement

SETTINGS = Path("model_build/model/torchlambda.yaml")
EXAMPLE = SETTINGS.with_name("example.json")
_README, _SECOND_README, _IGNORED = Path("README.md"), Path("TORCHCDK.md"), Path(".gitignore")
_GUESSED = """\
@pytest.mark.xfail(
    zlib.crc32(EXAMPLE.read_text().encode()) == {checksum} and not example_requests(SETTINGS),
    reason="init guessed the sizes in example.json; write a real one",
)
"""
_TEMPLATES = Path(__file__).parent
_INSTALL = "python -m pip install -r requirements.txt"
# Apart from requirements.txt, where pip would ask this index about every package.
_INSTALL_CPU_TORCH = (
    "python -m pip install --disable-pip-version-check torch"
    " --index-url https://download.pytorch.org/whl/cpu"
)


def write_app(folder: Path, source: Path | str | None, model_file: Path | None) -> list[str]:
    """Writes nothing if a file is in the way. Gives what the user should know."""
    draft = draft_settings(source, model_file, folder / SETTINGS.parent) if source else None
    notes = [draft.advice] if draft else []
    example = example_request(draft.text, folder / SETTINGS.parent) if draft else None
    if example:
        guess = ", and some of its sizes are a guess" if example.guessed else ""
        notes.append(f"{folder / EXAMPLE} is a request for it. Its values are made up{guess}.")
    requirement = own_requirement()
    if requirement is None:
        notes.append("Add the address that torchcdk came from to requirements.txt.")
    elif "file:" in requirement:
        notes.append(
            "requirements.txt takes torchcdk from a path on this machine. A pipeline needs a git "
            "URL there."
        )
    requirements = [requirement or "# torchcdk @ git+URL@COMMIT", "pytest", "syrupy"]
    install = [_INSTALL]
    if packages := draft.packages if draft else TORCH:
        requirements += [
            "# Only to make the model. Install torch's CPU build first, as the README shows:",
            "# on Linux this line alone brings several gigabytes of CUDA.",
            *packages,
        ]
        install.insert(0, _INSTALL_CPU_TORCH)

    values = {
        "name": _stack_name(folder),
        "requirements": "\n".join(requirements),
        "install": "\n".join(install),
        "install_list": "\n".join(f'    "{command}",' for command in install),
        "install_steps": "\n".join(f"          {command}" for command in install),
        "guess_import": "",
        "guess_mark": "",
    }
    if example and example.guessed:
        values["guess_import"] = "import zlib\n\n"
        values["guess_mark"] = _GUESSED.format(checksum=zlib.crc32(example.text.encode()))
    files = _filled("app", Path(), values)
    cdk_json = json.loads(files[Path("cdk.json")])
    cdk_json["context"] |= recommended_flags()
    files[Path("cdk.json")] = json.dumps(cdk_json, indent=2) + "\n"
    if draft and example:
        files |= {SETTINGS: draft.text, EXAMPLE: example.text}
    else:
        files |= _filled("model", SETTINGS.parent, values)

    readme = _SECOND_README if (folder / _README).exists() else _README
    files[readme] = files.pop(_README)
    if (folder / _IGNORED).is_file():
        there = (folder / _IGNORED).read_text(encoding="utf-8", errors="replace").split()
        if missing := [line for line in files.pop(_IGNORED).split() if line not in there]:
            notes.append(f"Your .gitignore is as it was. Add to it: {' '.join(missing)}")
    notes.append(f"{folder / readme} has the commands that install, test and deploy it.")

    _check_room(folder, list(files))
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8", newline="\n")
    return notes


def _check_room(folder: Path, files: list[Path]) -> None:
    for parent in sorted({parent for path in files for parent in (folder / path).parents}):
        if parent.is_file():
            raise TorchCdkError(f"{parent} is a file, not a folder. Give `init` a new folder.")
    if taken := sorted(path.as_posix() for path in files if (folder / path).exists()):
        raise TorchCdkError(
            f"{folder.resolve()} already has {', '.join(taken)}. Give `init` a new folder, or add "
            "TorchFunction to the app that you have."
        )


def _filled(name: str, under: Path, values: dict[str, str]) -> dict[Path, str]:
    root = _TEMPLATES / name
    files = {}
    for file in root.rglob("*.template"):
        text = Template(file.read_text(encoding="utf-8")).substitute(values)
        files[under / file.relative_to(root).with_suffix("")] = text
    return files


def _stack_name(folder: Path) -> str:
    """CloudFormation takes letters, digits and hyphens, with a letter first."""
    name = "-".join(re.findall(r"[A-Za-z0-9]+", folder.resolve().name))[:60]
    return name if name[:1].isalpha() else f"model-{name}".rstrip("-")
