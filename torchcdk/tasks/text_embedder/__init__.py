"""A text in, a vector of unit length out."""

from torchcdk.tasks.task import Task

TASK = Task(
    defaults={"input": {"type": "text"}, "return": [{"name": "embedding", "form": "embedding"}]},
    options=("normalize",),
    cpp=lambda spec: {"fixed_prompt": bool(spec.assembly and spec.assembly.fixed_prompt)},
    reference="torchcdk.tasks.tensors.one_text:OneTextReference",
    extends_tensors=True,
)
