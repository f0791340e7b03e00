"""Says what a model server's own Python did around the model, which a function will not do."""

import re
from pathlib import Path

from torchcdk.doubts import Doubt

_STEP = re.compile(
    rb"^\s*(?:async )?(?:def )?(_?(?:preprocess|inference|postprocess)|handle|image_processing)"
    rb"\s*[(=]",
    re.MULTILINE,
)


def idle_steps(handler: str | None, folder: Path) -> tuple[Doubt, ...]:
    """`handler` is the manifest's, such as `own.py` or `own:handle`, and lies in `folder`."""
    if not handler:
        return ()
    name = Path(handler.partition(":")[0]).name.removesuffix(".py")
    files = (file for file in folder.rglob("*.py") if file.stem == name)
    steps = {step.decode() for file in files for step in _STEP.findall(file.read_bytes())}
    if not steps:
        return ()
    message = (
        f"The archive's {name}.py defines {', '.join(sorted(steps))}, which will not run: a "
        "function has no Python. Put each step of that code into the settings or the model."
    )
    return (Doubt("python_handler", message),)
