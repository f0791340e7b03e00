"""The options that a request may have. The function refuses any other."""

from torchcdk.spec import Spec
from torchcdk.tasks import TASKS

# lambda_src/inputs/text_rules.h has the same lists.
_PROMPT = ("prompt", "prompt_name", "input_type")
_CUTTING = ("truncate", "truncation", "truncation_direction")


def request_options(spec: Spec) -> tuple[str, ...]:
    """An optional input may stand wherever an option may."""
    return *_of_the_task(spec), *(given.name for given in spec.inputs if given.default_json)


def _of_the_task(spec: Spec) -> tuple[str, ...]:
    task = TASKS[spec.task]
    if not task.text_field and all(given.encoding != "text" for given in spec.inputs):
        return task.options
    # The embedder's own C++ still takes its one prompt by name; the three steps could not tell.
    is_fixed = bool(spec.assembly and spec.assembly.fixed_prompt and not task.cpp)
    return task.options + (_PROMPT if "prompt" in task.uses and not is_fixed else ()) + _CUTTING
