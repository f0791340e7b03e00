"""A file that was exported with a sample of float64 gives doubles to operators that work in float.

It also declares its outputs' types and sizes, often wrongly.
"""

import math

from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.estimators.mender import Mender
from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute
from torchcdk.model_files.estimator.graph import ML, TREES

_IN_FLOAT = (*TREES, "SVMClassifier", "SVMRegressor", "LinearRegressor")


def mend(mender: Mender) -> None:
    graph = mender.graph
    del graph.value_info[:]
    for value in graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    if not any(value.type.tensor_type.elem_type == TensorProto.DOUBLE for value in graph.input):
        return
    while mender.replace(_mend, "Imputer", *_IN_FLOAT, typed=True):
        pass  # what follows a mended node has a type only now


def _mend(mender: Mender, node: NodeProto, draft: Draft) -> Results:
    if draft.type != TensorProto.DOUBLE:
        return None
    return _impute(node, draft) if node.op_type == "Imputer" else _in_float(mender, node, draft)


def _impute(node: NodeProto, draft: Draft) -> Results:
    given, marker = node.input[0], attribute(node, "replaced_value_float", 0)
    if math.isnan(marker):
        is_gap = draft.op("IsNaN", given)
    else:
        distance = draft.op("Abs", draft.op("Sub", given, marker))
        is_gap = draft.op("Not", draft.cast(distance, TensorProto.BOOL))
    return draft.op("Where", is_gap, draft.constant(attribute(node, "imputed_value_floats")), given)


def _in_float(mender: Mender, node: NodeProto, draft: Draft) -> Results:
    """The thresholds were rounded to float, so a value that lies on one must be rounded too."""
    if any(one.name.endswith("_as_tensor") for one in node.attribute):
        return None
    *label, scores = draft.like(node, draft.cast(node.input[0], TensorProto.FLOAT), domain=ML)
    for value in mender.graph.output:
        if value.name == node.output[-1] and not draft.scope.readers[value.name]:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
            return *label, scores
    return *label, draft.cast(scores)
