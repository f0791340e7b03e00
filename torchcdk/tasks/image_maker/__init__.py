"""What serves `input` and `return` where a field of the reply is a picture."""

from torchcdk.spec import Spec
from torchcdk.tasks.task import Task


def _options(spec: Spec) -> dict[str, object]:
    return {"pictures": {one.name: one.picture.model_dump() for one in spec.outputs if one.picture}}


TASK = Task(cpp=_options, reference=f"{__name__}.reference:PictureReference")
