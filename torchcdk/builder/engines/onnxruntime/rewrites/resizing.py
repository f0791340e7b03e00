"""Bicubic resizing, as a vision transformer does to its position embeddings.

ONNX Runtime moves a transposition from before a Resize to after it. Its cubic kernel then gets the
channels last, and in that layout it cannot shrink.
"""

from onnx import NodeProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute


def _keep_layout(node: NodeProto, draft: Draft) -> Results:
    if attribute(node, "mode") != b"cubic":
        return None
    # No transposition is moved through a Flatten.
    planes = node.input[0]
    return draft.again(draft.op("Reshape", draft.op("Flatten", planes), draft.op("Shape", planes)))


RULES: dict[str, Rule] = {"Resize": _keep_layout}
