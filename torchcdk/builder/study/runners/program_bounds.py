"""The sizes that an exported program can really take."""

from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch import fx
from torch.export import ExportedProgram

# What these give, or whether they work, depends on an axis having a second element.
_POSITIONAL = {"select", "slice", "narrow", "unfold", "topk", "kthvalue", "split_with_sizes"}


def size_bounds(program: ExportedProgram) -> list[list[tuple[int, int | None]]]:
    """The least and greatest size of each axis of each input. None is no limit.

    torch.export takes every variable size to be at least 2, though most programs work for 1.
    The least is 2 only if the program needs that many, as `x[:, 1]` and `x[:, -2:]` do.
    """
    shapes = input_shapes(program)
    symbols = {symbol for shape in shapes for size in shape for symbol in size.free_symbols}
    least = {symbol: _least(program, symbol) for symbol in symbols}

    def bounds(size: sympy.Expr) -> tuple[int, int | None]:
        if size.is_number:
            return int(size), int(size)
        stated = program.range_constraints.get(size)
        greatest = int(stated.upper) if stated and stated.upper.is_Integer else None
        return max(1, int(size.subs(least))), greatest

    return [list(map(bounds, shape)) for shape in shapes]


def input_shapes(program: ExportedProgram) -> list[list[sympy.Expr]]:
    values = {node.name: node.meta["val"] for node in program.graph.find_nodes(op="placeholder")}
    names = program.graph_signature.user_inputs
    return [[_expression(size) for size in values[name].shape] for name in names]


def _expression(size: Any) -> sympy.Expr:
    return size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size)


def _least(program: ExportedProgram, symbol: sympy.Symbol) -> int:
    stated = program.range_constraints.get(symbol)
    if stated and stated.lower > 2:
        return int(stated.lower)
    nodes = (
        node
        for module in program.graph_module.modules()
        if isinstance(module, fx.GraphModule)
        for node in module.graph.nodes
        if isinstance(node.target, torch._ops.OpOverload) and node.target._opname in _POSITIONAL
    )
    return 1 if all(_holds_at_one(node, symbol) for node in nodes) else 2


def _holds_at_one(node: Any, symbol: sympy.Symbol) -> bool:
    """Whether the operator gives the shape that the program has for it, with `symbol` at 1."""
    source = node.args[0].meta["val"]
    varying = [size for size in source.shape if symbol in _expression(size).free_symbols]
    # A bound that is itself a size, as in `x[:, : y.shape[1]]`, limits neither size alone.
    if not varying or any(_other_sizes(one, symbol) for one in node.all_input_nodes[1:]):
        return True
    sizes = {**varying[0].node.shape_env.backed_var_to_val, symbol: 1}
    sizes = {key: sympy.Integer(size) for key, size in sizes.items() if key.is_Symbol}

    def concrete(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return torch.empty([concrete(size) for size in value.shape], device="meta")
        return int(_expression(value).xreplace(sizes))

    given, expected = (node.args, node.kwargs), node.meta["val"]
    try:
        arguments, named = fx.node.map_arg(given, lambda one: concrete(one.meta["val"]))
        expected = concrete(_first(expected))
    except TypeError:  # A size that depends on the data, which the program checks as it runs.
        return True
    except RuntimeError:  # A negative size.
        return False
    try:
        return bool(_first(node.target(*arguments, **named)).shape == expected.shape)
    except (IndexError, RuntimeError):
        return False


def _other_sizes(node: fx.Node, symbol: sympy.Symbol) -> bool:
    return bool(_expression(node.meta["val"]).free_symbols - {symbol})


def _first(result: Any) -> Any:
    return result if isinstance(result, torch.Tensor) else result[0]
