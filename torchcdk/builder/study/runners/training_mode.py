"""Finds layers that were saved in training mode, which `eval()` can no longer switch off."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import fx

from torchcdk.doubts import Doubt

_Call = tuple[str, Mapping[str, Any]]
"""An operator's name, and its arguments by PyTorch's names for them."""

_COMPUTED = object()
"""Stands for an argument that is not a constant."""
_RANDOM = "makes the answers random"
_OWN_STATISTICS = "uses the statistics of each input in place of the learned ones"


def training_doubts(
    model: torch.jit.ScriptModule | torch.export.ExportedProgram | Path,
) -> list[Doubt]:
    """One for each kind of layer. A path is an ONNX file's."""
    if isinstance(model, Path):
        calls, verb = _onnx_calls(model), "export"
    elif isinstance(model, torch.export.ExportedProgram):
        calls, verb = _exported_calls(model), "export"
    else:
        calls, verb = _script_calls(model.inlined_graph, set()), "trace"
    found = dict.fromkeys(layer for call in calls if (layer := _training_layer(*call)))
    return [
        Doubt(
            "training_mode",
            f"The model's {layer} was saved in training mode, where it {effect}. Call "
            f"`model.eval()` and {verb} it again. If its code calls the function itself, make that "
            "call depend on `self.training`.",
        )
        for layer, effect in found
    ]


def _training_layer(name: str, arguments: Mapping[str, Any]) -> tuple[str, str] | None:
    def positive(key: str) -> bool:
        return isinstance(value := arguments.get(key), int | float) and value > 0

    training = positive("train") or positive("training") or "with_update" in name
    learned = arguments.get("running_mean") is not None
    if "batch_norm" in name and training and learned:
        return "batch norm", _OWN_STATISTICS
    if name == "instance_norm" and positive("use_input_stats") and learned:
        return "instance norm", _OWN_STATISTICS
    if "dropout" in name and training and positive("p"):
        return "dropout", _RANDOM
    # Recurrent layers drop values only between one layer and the next.
    if training and positive("dropout") and arguments.get("num_layers") != 1:
        return "recurrent dropout", _RANDOM
    if "attention" in name and positive("dropout_p"):
        return "attention dropout", _RANDOM
    if "rrelu" in name and training:
        return "RReLU", _RANDOM
    return None


def _script_calls(block: Any, modal: set[int]) -> Iterator[_Call]:
    """Skips branches on `self.training`, which do follow `eval()`. `modal` gathers such flags."""
    for node in block.nodes():
        kind, sources = node.kind(), list(node.inputs())
        if kind.startswith("aten::") and node.schema() != "(no schema)":
            formals = torch._C.parse_schema(node.schema()).arguments
            values = zip(formals, sources, strict=False)
            yield kind.removeprefix("aten::"), {f.name: _constant(value) for f, value in values}
        branches = list(node.blocks())
        if kind == "prim::If" and sources[0].unique() in modal:
            branches = []
        elif kind == "prim::If" and (taken := _constant(sources[0])) is not _COMPUTED:
            branches = [branches[0 if taken else 1]]
        for branch in branches:
            yield from _script_calls(branch, modal)
            sources += branch.outputs()
        is_flag = kind == "prim::GetAttr" and node.s("name") == "training"
        if is_flag or any(value.unique() in modal for value in sources):
            modal.update(one.unique() for one in node.outputs() if one.type().kind() == "BoolType")


def _constant(value: Any) -> object:
    if value.type().kind() == "NoneType":
        return None
    return value.toIValue() if value.node().kind() == "prim::Constant" else _COMPUTED


def _exported_calls(program: torch.export.ExportedProgram) -> Iterator[_Call]:
    for module in program.graph_module.modules():
        for node in module.graph.nodes if isinstance(module, fx.GraphModule) else ():
            if isinstance(node.target, torch._ops.OpOverload):
                names = (formal.name for formal in node.target._schema.arguments)
                yield node.target._opname, dict(zip(names, node.args, strict=False), **node.kwargs)


def _onnx_calls(path: Path) -> Iterator[_Call]:
    import onnx_ir as ir  # slow to import

    def constant(node: ir.Node, place: int) -> Any:
        value = node.inputs[place] if place < len(node.inputs) else None
        if value is None:
            return None
        if (source := value.producer()) and source.op_type in ("Identity", "Cast"):
            return constant(source, 0)
        tensor = ir.convenience.get_const_tensor(value)
        return None if tensor is None else tensor.numpy().flat[0].item()

    model = ir.load(path, format="protobuf")
    graphs: list[ir.Graph | ir.Function] = [model.graph, *model.functions.values()]
    for graph in graphs:
        for node in ir.traversal.RecursiveGraphIterator(graph):
            if node.op_type == "Dropout":
                ratio = constant(node, 1)
                yield "dropout", {"train": constant(node, 2), "p": 0.5 if ratio is None else ratio}
            elif node.op_type == "BatchNormalization":
                # Before opset 14, only the further outputs tell of training.
                training = node.attributes.get_int("training_mode", len(node.outputs) - 1)
                yield "batch_norm", {"training": training, "running_mean": constant(node, 3)}
            elif node.op_type in ("RandomUniformLike", "Bernoulli"):
                # What is left of the layers that ONNX has no operator for.
                if "dropout" in f"{node.name} {node.metadata_props.get('namespace')}".lower():
                    yield "dropout", {"train": True, "p": 1}
                elif any(user.op_type == "PRelu" for user in node.successors()):
                    yield "rrelu", {"train": True}
