"""Opens such a file, and reads what its graph says of the model's answer."""

import mmap
from pathlib import Path
from typing import Any

from torchcdk.model_files.onnx_model import load_onnx

ML = "ai.onnx.ml"
TREES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor")
SKL2ONNX = "skl2onnx"
_CHANGE_NO_VALUE = ("Identity", "Cast", "Reshape")


def load_estimator(file: Path) -> Any:
    """None for any other ONNX file, which is not even parsed."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if SKL2ONNX.encode() not in data[:64] and data.find(ML.encode()) < 0:
            return None
    model = load_onnx(file)
    is_one = model and (
        model.producer_name == SKL2ONNX or any(node.domain == ML for node in model.graph.node)
    )
    return model if is_one else None


def attributes(node: Any) -> dict[str, Any]:
    """By name, and still in protobuf's form, since an ensemble's are long."""
    return {one.name: one for one in node.attribute}


def is_xgboosts(node: Any) -> bool:
    return b"BRANCH_LT" in attributes(node)["nodes_modes"].strings


def is_sklearns(model: Any, node: Any) -> bool:
    """skl2onnx also writes the XGBoost step of a pipeline."""
    return model.producer_name == SKL2ONNX and not is_xgboosts(node)


def texts(strings: Any) -> tuple[str, ...]:
    return tuple(one.decode(errors="replace") for one in strings)


def constants(graph: Any) -> dict[str, Any]:
    return {tensor.name: tensor for tensor in graph.initializer}


def values_of(tensor: Any) -> list[Any]:
    from onnx import numpy_helper  # slow to import

    return list(numpy_helper.to_array(tensor).ravel().tolist())


def is_classifier(graph: Any) -> bool:
    """The converters give a classifier's label first, and then its scores."""
    return len(graph.output) > 1 and "label" in graph.output[0].name


def has_several_labels(graph: Any) -> bool:
    """Whether it is a classifier of several targets."""
    if not is_classifier(graph):
        return False
    return any(size.dim_value > 1 for size in graph.output[0].type.tensor_type.shape.dim[1:])


def maker_of(graph: Any, name: str) -> Any:
    """The node that works a value out, whatever shape or type it is then given, or None."""
    makers = {output: node for node in graph.node for output in node.output}
    node = makers.get(name)
    while node is not None and node.op_type in _CHANGE_NO_VALUE:
        node = makers.get(node.input[0])
    return node


def class_names(file: Path) -> tuple[str, ...]:
    return classes_of(model.graph) if (model := load_estimator(file)) else ()


def classes_of(graph: Any) -> tuple[str, ...]:
    """A classifier's own, in the order of its scores. Empty if its outputs do not show them."""
    lists = set()
    for node in filter(None, (maker_of(graph, value.name) for value in graph.output)):
        table = constants(graph).get(node.input[0]) if node.input else None
        if node.op_type == "ArrayFeatureExtractor" and table and len(table.dims) == 1:
            lists.add(tuple(map(str, values_of(table))))
        for name, one in attributes(node).items():
            if name.startswith("classlabels_"):
                lists.add(texts(one.strings) or tuple(map(str, one.ints)))
    lists.discard(())
    return lists.pop() if len(lists) == 1 else ()
