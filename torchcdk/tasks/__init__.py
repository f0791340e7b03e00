"""One folder for each thing that a function can do. Its name is the settings' `handler`."""

import importlib
import pkgutil

from torchcdk.tasks.task import Task

TASKS: dict[str, Task] = {
    folder.name: importlib.import_module(f"{__name__}.{folder.name}").TASK
    for folder in pkgutil.iter_modules(__path__)
    if folder.ispkg
}

HANDLERS = tuple(name for name, task in TASKS.items() if task.defaults)
"""The tasks that say what a request and a reply hold. Without one, `input` and `return` do."""
