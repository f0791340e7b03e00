"""Makes a graph that has no weights of its own, and reads those of the file for Lambda's CPU.

A weight that lies there in blocks gets nodes that undo them, which fold away as the graph loads.
One that is not found there stays in the graph.
"""

import mmap
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

_BLOCK = 8
_SMALLEST_BYTES = 1024
_SLICE_TAKES_INPUTS = 10  # from this opset on
_INITIALIZERS_ARE_CONSTANT = 4  # from this IR version on
# From [outputs, block, inputs, block, height, width].
_TO_BLOCKS = (0, 2, 4, 5, 3, 1)


def save_borrowing(model: onnx.ModelProto, lender: Path, target: Path) -> None:
    """`lender` must lie beside `target`."""
    model.ir_version = max(model.ir_version, _INITIALIZERS_ARE_CONSTANT)
    graph = model.graph
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    weights = {tensor.name for tensor in graph.initializer}
    for value in [value for value in graph.input if value.name in weights]:
        graph.input.remove(value)
    with lender.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for tensor in list(graph.initializer):
            values, name = numpy_helper.to_array(tensor), tensor.name
            if values.nbytes < _SMALLEST_BYTES or values.dtype.kind not in "fiu":
                continue
            for form in _forms(values):
                if (offset := data.find(form.tobytes())) < 0:
                    continue
                if form is not values:
                    _undo_blocks(graph, name, form.shape, values.shape, opset)
                    name += "/blocks"
                place = {"location": lender.name, "offset": offset, "length": form.nbytes}
                tensor.CopyFrom(_external(name, tensor.data_type, form.shape, place))
                break
    target.write_bytes(model.SerializeToString())


def _forms(values: np.ndarray) -> list[np.ndarray]:
    """As ONNX Runtime may have stored them: in blocks of both channels, of the outputs, or not."""
    if values.ndim != 4 or values.dtype != np.float32:
        return [values]
    forms = []
    outputs, inputs, height, width = values.shape
    for inner in (_BLOCK, 1):
        padded = np.pad(values, [(0, -outputs % _BLOCK), (0, -inputs % inner), (0, 0), (0, 0)])
        blocks = padded.reshape(-1, _BLOCK, padded.shape[1] // inner, inner, height, width)
        forms.append(blocks.transpose(_TO_BLOCKS))
    return [*forms, values]


def _external(
    name: str, data_type: int, shape: tuple[int, ...], place: dict[str, object]
) -> onnx.TensorProto:
    return onnx.TensorProto(
        name=name,
        data_type=data_type,
        dims=shape,
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[
            onnx.StringStringEntryProto(key=key, value=str(value)) for key, value in place.items()
        ],
    )


def _undo_blocks(
    graph: onnx.GraphProto, name: str, blocks: tuple[int, ...], shape: tuple[int, ...], opset: int
) -> None:
    def constant(role: str, numbers: list[int]) -> str:
        graph.initializer.append(numpy_helper.from_array(np.array(numbers), f"{name}/{role}"))
        return f"{name}/{role}"

    padded = [blocks[0] * blocks[5], blocks[1] * blocks[4], *shape[2:]]
    whole = name if padded == list(shape) else f"{name}/padded"
    order = np.argsort(_TO_BLOCKS).tolist()
    nodes = [
        helper.make_node("Transpose", [f"{name}/blocks"], [f"{name}/turned"], perm=order),
        helper.make_node("Reshape", [f"{name}/turned", constant("shape", padded)], [whole]),
    ]
    if whole != name and opset < _SLICE_TAKES_INPUTS:
        nodes.append(helper.make_node("Slice", [whole], [name], starts=[0, 0], ends=shape[:2]))
    elif whole != name:
        bounds = constant("starts", [0, 0]), constant("ends", list(shape[:2]))
        nodes.append(helper.make_node("Slice", [whole, *bounds], [name]))
    for node in reversed(nodes):
        graph.node.insert(0, node)
