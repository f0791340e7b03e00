"""A text in, a vector of unit length out."""

from torchcdk.tasks.task import Task

TASK = Task(
    defaults={"input": {"type": "text"}, "return": [{"name": "embedding", "form": "embedding"}]},
    options=("normalize",),
    cpp=lambda spec: {"fixed_prompt": True} if spec.assembly and spec.assembly.fixed_prompt else {},
    reference="torchcdk.tasks.tensors.one_text:OneTextReference",
    extends_tensors=True,
)
