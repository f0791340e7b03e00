"""Finds the `raise` and `assert` statements in TorchScript, and what leads to each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import torch

from torchcdk.builder.engines.onnxruntime.checks.check import MAKE_FROM_SIZES, Check, Dependence

_OF_THE_TYPE = {
    *("dim", "dtype", "device", "layout", "isinstance", "requires_grad", "is_contiguous"),
    *("is_floating_point", "is_complex", "is_cpu", "is_cuda", "is_nested", "is_quantized"),
    "is_sparse",
}
_OF_THE_SIZE = {"size", "shape", "len", "numel", "__is__", "__isnot__"}
_SELECTING = {
    *("nonzero", "nonzero_numpy", "argwhere", "masked_select", "bincount", "repeat_interleave"),
    *("_unique", "_unique2", "unique_dim", "unique_consecutive", "nms"),
}
_GIVING_POSITIONS = {"argmax", "argmin", "argsort", "topk", "sort"}
_OF_TORCH_NN = re.compile(r'File "[^"]*torch[\\/]nn[\\/]')


def checks_in_script(module: Any, positions: Sequence[int]) -> list[Check]:
    """`positions` are those of the arguments that a request fills."""
    graph = module.inlined_graph
    if not graph.findAllNodes("prim::RaiseException"):
        return []
    # Freezing drops what the module's own attributes rule out, such as the checks for training.
    with suppress(RuntimeError):
        module = torch.jit.freeze(module, optimize_numerics=False)
        graph = module.inlined_graph
    arguments = list(graph.inputs())[1:]
    return list(_Flow(graph, [arguments[place] for place in positions]).checks(graph, ()))


class _Flow:
    def __init__(self, graph: Any, given: Sequence[Any]) -> None:
        self._sources: dict[int, Dependence] = defaultdict(lambda: Dependence.NEITHER)
        self._has_grown = False
        self._add(given, Dependence.VALUES)
        # A loop or a change in place carries a source back to nodes that were passed already.
        while self._has_grown:
            self._has_grown = False
            self._follow(graph, Dependence.NEITHER)

    def checks(self, block: Any, conditions: tuple[Any, ...]) -> Iterator[Check]:
        for node in block.nodes():
            for inner in node.blocks():
                yield from self.checks(inner, (*conditions, *_conditions(node)))
            if node.kind() == "prim::RaiseException":
                # torch.nn tests shapes that ONNX Runtime's kernels test too, or have no need of.
                is_stock = _OF_TORCH_NN.search(node.sourceRange())
                if not is_stock or Dependence.VALUES in self._of(conditions[-1:]):
                    yield self._check(conditions, node.inputsAt(0))

    def _check(self, conditions: Sequence[Any], message: Any) -> Check:
        return Check(
            message=_text(message),
            on_values=bool(self._of(conditions) & (Dependence.VALUES | Dependence.COUNT)),
            numbers=_numbers(conditions),
        )

    def _of(self, values: Sequence[Any]) -> Dependence:
        found = Dependence.NEITHER
        for value in values:
            found |= self._sources[value.unique()]
        return found

    def _add(self, values: Sequence[Any], source: Dependence) -> None:
        for value in values:
            if source & ~self._sources[value.unique()]:
                self._sources[value.unique()] |= source
                self._has_grown = True

    def _follow(self, block: Any, chosen_by: Dependence) -> None:
        for node in block.nodes():
            if node.kind() in ("prim::If", "prim::Loop"):
                self._follow_branches(node, chosen_by)
                continue
            source = self._result(node)
            self._add(list(node.outputs()), source)
            if "!)" in node.schema():
                self._add_chosen(list(_with_its_bases(node.inputsAt(0))), source, chosen_by)

    def _follow_branches(self, node: Any, chosen_by: Dependence) -> None:
        choice = self._of(_conditions(node))
        is_loop = node.kind() == "prim::Loop"
        for block in node.blocks():
            self._follow(block, chosen_by | choice)
            results = list(block.outputs())[is_loop:]
            for place, (result, output) in enumerate(zip(results, node.outputs(), strict=True)):
                self._add_chosen([output], self._of([result]), choice)
                if is_loop:
                    carried = self._of([node.inputsAt(place + 2), output])
                    self._add([list(block.inputs())[place + 1], output], carried)

    def _add_chosen(self, values: Sequence[Any], source: Dependence, choice: Dependence) -> None:
        for value in values:
            is_container = value.type().kind() in ("ListType", "DictType", "OptionalType")
            sized = Dependence.SHAPE if choice and is_container else Dependence.NEITHER
            self._add([value], source | choice & ~Dependence.SHAPE | sized)

    def _result(self, node: Any) -> Dependence:
        name, inputs = node.kind().partition("::")[2], list(node.inputs())
        source = self._of(inputs)
        if name in _OF_THE_TYPE:
            return Dependence.NEITHER
        if name in _OF_THE_SIZE:
            return Dependence.COUNT if Dependence.SHAPE in source else Dependence.NEITHER
        if name in MAKE_FROM_SIZES:
            source = source & ~Dependence.VALUES | self._of(inputs[1:])
        sizes = [one for one in inputs if str(one.type()) in ("int", "List[int]", "Optional[int]")]
        selects = name in _SELECTING or (name == "where" and len(inputs) == 1)
        if name == "index":
            sizes += [one for one in inputs[1].node().inputs() if not _is_positions(one)]
        return source | Dependence.SHAPE if (selects and source) or self._of(sizes) else source


def _conditions(node: Any) -> list[Any]:
    """The values that decide whether a node's blocks run."""
    if node.kind() != "prim::Loop":
        return list(node.inputs())[:1]
    return [*list(node.inputs())[:2], next(next(node.blocks()).outputs())]


def _is_positions(index: Any) -> bool:
    """TorchScript has no element types, so any other index may be a mask."""
    return index.node().kind().partition("::")[2] in _GIVING_POSITIONS


def _with_its_bases(value: Any) -> Iterator[Any]:
    """A change to a view changes the tensor that it is of."""
    yield value
    if re.search(r"-> \(?\w+\([a*]", value.node().schema()):
        yield from _with_its_bases(value.node().inputsAt(0))


def _text(message: Any) -> str:
    node = message.node()
    if node.kind() == "aten::format":
        return _text(node.inputsAt(0))
    if node.kind() == "aten::add":
        return "".join(map(_text, node.inputs()))
    return str(message.toIValue()) if node.kind() == "prim::Constant" else "{}"


def _numbers(conditions: Sequence[Any]) -> frozenset[int]:
    numbers: set[int] = set()
    waiting, seen = list(conditions), set()
    while waiting:
        value = waiting.pop()
        node = value.node()
        if value.unique() in seen or value.type().kind() == "TensorType":
            continue
        seen.add(value.unique())
        if node.kind() == "prim::Constant" and str(value.type()) in ("int", "List[int]"):
            given = value.toIValue()
            numbers.update(given if isinstance(given, list) else [given])
        elif node.kind() != "aten::size":
            waiting += [*node.inputs(), *(one for b in node.blocks() for one in b.outputs())]
    return frozenset(numbers)
