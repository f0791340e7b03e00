"""Finds the assertions that an exported program makes as it runs."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch import fx
from torch.export import ExportedProgram

from torchcdk.builder.engines.onnxruntime.checks.check import MAKE_FROM_SIZES, Check, Dependence


def checks_in_program(program: ExportedProgram) -> list[Check]:
    given = set(program.graph_signature.user_inputs)
    sources = [
        Dependence.VALUES if node.name in given else Dependence.NEITHER
        for node in program.graph.find_nodes(op="placeholder")
    ]
    return list(_checks(program.graph_module, sources))


def _checks(module: fx.GraphModule, given: list[Dependence]) -> Iterator[Check]:
    from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols  # slow to import

    # A branch of `torch.cond`, or a block under `no_grad`, takes its node's last arguments.
    placeholders = module.graph.find_nodes(op="placeholder")
    sources: dict[fx.Node, Dependence] = dict(zip(placeholders[::-1], given[::-1], strict=False))
    for node in module.graph.nodes:
        if node.op != "call_function":
            continue
        inputs: list[fx.Node] = []
        fx.node.map_arg((node.args, node.kwargs), inputs.append)
        name = getattr(node.target, "_opname", "")
        taken = [sources.get(one, Dependence.NEITHER) for one in inputs if one.op != "get_attr"]
        source = Dependence.NEITHER
        for each in taken[name in MAKE_FROM_SIZES :]:
            source |= each
        if name in ("sym_size", "sym_numel"):
            source = (
                Dependence.COUNT if free_unbacked_symbols(node.meta["val"]) else Dependence.NEITHER
            )
        sources[node] = source
        if name and node.target._schema.is_mutable:
            for base in _with_its_bases(inputs[0]):
                sources[base] = sources.get(base, Dependence.NEITHER) | source

        for one in inputs:
            inner = getattr(module, str(one.target), None) if one.op == "get_attr" else None
            if isinstance(inner, fx.GraphModule):
                yield from _checks(inner, taken)
        if name.startswith(("_assert_async", "_assert_scalar")) and inputs:
            if source == Dependence.COUNT and _is_implied(inputs[0]):
                continue
            message = next((one for one in node.args if isinstance(one, str)), "")
            yield Check(message, bool(source), frozenset(_numbers(inputs[0])))


def _with_its_bases(node: Any) -> Iterator[fx.Node]:
    yield node
    if getattr(node.target, "is_view", False):
        yield from _with_its_bases(node.args[0])


def _is_implied(test: Any) -> bool:
    """torch.export itself asserts that a count is not negative, nor more than there was."""
    if len(test.args) != 2 or all(isinstance(one, fx.Node) for one in test.args):
        return True
    count, bound = test.args
    if test.target is operator.ge:
        return bool(bound == 0)
    if test.target is not operator.le or not isinstance(count, fx.Node):
        return bool(count == 0 and test.target is operator.le)
    selected = count.all_input_nodes[0]
    while selected.target is operator.getitem:
        selected = selected.all_input_nodes[0]
    values = [one.meta.get("val") for one in selected.all_input_nodes]
    shapes = [value.shape for value in values if torch.is_tensor(value)]
    return any(
        not all(isinstance(size, int) for size in shape) or bound >= math.prod(shape)
        for shape in shapes
    )


def _numbers(node: fx.Node) -> Iterator[int]:
    """Only Python's own operators work on sizes."""
    if node.op == "call_function" and not isinstance(node.target, torch._ops.OpOverload):
        yield from (one for one in node.args if isinstance(one, int))
        for one in node.all_input_nodes:
            yield from _numbers(one)
