"""Mends an ONNX graph where ONNX Runtime's kernels would answer otherwise than PyTorch.

A rule takes one node, and gives what replaces it. It first asks what can reach that node, so that
a graph pays only for the faults that it could show.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import onnx.inliner

from torchcdk.builder.engines.onnxruntime.rewrites import (
    bfloat16,
    division,
    doubts,
    exponentials,
    ids,
    integers,
    kernels,
    nans,
    norms,
    outputs,
    pooling,
    resizing,
    saturation,
    sums,
)
from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Names, Rule, put_in_place
from torchcdk.builder.engines.onnxruntime.rewrites.scope import Scope, drop_unread, subgraphs
from torchcdk.builder.engines.onnxruntime.rewrites.types import with_types

_MODULES = (division, integers, norms, exponentials, pooling, resizing, nans, sums)


@dataclass
class Notes:
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Where the graph may still answer otherwise."""
    left_out: dict[int, str] = field(default_factory=dict)
    """The outputs that a function cannot pass, by their positions."""


@dataclass(frozen=True)
class Rewritten:
    graph: Path
    """The source itself, if nothing changed."""
    notes: Notes


def rewrite(
    source: Path, target: Path, *, finite_inputs: bool = False, is_users: bool = False
) -> Rewritten:
    """Writes `target`, if anything changes.

    Args:
        finite_inputs: No input holds NaN, as is so for a decoded photo.
        is_users: The build did not convert it, so it has no checks of ids, and any outputs.
    """
    model = onnx.load(source, format="protobuf")
    rewriter = _Rewriter(model, finite_inputs, is_users)
    if rewriter.changed:
        onnx.save(model, target, format="protobuf")
    return Rewritten(target if rewriter.changed else source, rewriter.notes)


def rewrite_model(
    model: onnx.ModelProto, *, finite_inputs: bool = False, is_users: bool = False
) -> list[str]:
    """Works in place, and gives the doubts."""
    return _Rewriter(model, finite_inputs, is_users).notes.doubts


_Pass = Callable[[onnx.GraphProto, Scope], bool]
"""Changes one graph, but not those inside it, and says whether it did."""


class _Rewriter:
    def __init__(self, model: onnx.ModelProto, finite_inputs: bool, is_users: bool) -> None:
        if model.functions:
            model.CopyFrom(onnx.inliner.inline_local_functions(model, convert_version=True))
        graph, self.notes = model.graph, Notes()
        self.changed = bfloat16.widen(graph)
        if is_users:
            self.notes.left_out = outputs.leave_out_the_rest(graph)
            self.changed |= bool(self.notes.left_out)
        versions = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}
        self._opset = versions.get("ai.onnx", 0)
        self._names = Names(graph)
        self._tables = [module.RULES for module in _MODULES] + [ids.RULES] * is_users

        typed = with_types(model)
        scope = Scope(graph, typed, None, finite_inputs)
        # Kernels come first, since what stands in for one may need mending too.
        if _apply(self._supply_kernels, typed, scope):
            self.changed, typed = True, with_types(model)
            scope = Scope(graph, typed, None, finite_inputs)
        self.changed |= _apply(self._mend, typed, scope)

    def _supply_kernels(self, graph: onnx.GraphProto, scope: Scope) -> bool:
        return self._replace(graph, scope, lambda _: [kernels.supply])

    def _mend(self, graph: onnx.GraphProto, scope: Scope) -> bool:
        if is_unsigned := saturation.make_unsigned(graph, scope):
            self.notes.warnings = [saturation.WARNING]
        for node in graph.node:
            self._doubt(doubts.about(node, scope))
        if self._replace(graph, scope, self._rules):
            return True
        if is_unsigned:
            drop_unread(graph)
        return is_unsigned

    def _rules(self, kind: str) -> list[Rule]:
        return [table[kind] for table in self._tables if kind in table]

    def _replace(
        self, graph: onnx.GraphProto, scope: Scope, rules: Callable[[str], Sequence[Rule]]
    ) -> bool:
        found = [self._replacement(node, scope, rules(node.op_type)) for node in graph.node]
        if not any(found):
            return False
        put_in_place(graph, found)
        return True

    def _replacement(
        self, node: onnx.NodeProto, scope: Scope, rules: Sequence[Rule]
    ) -> list[onnx.NodeProto]:
        for rule in rules if node.domain in ("", "ai.onnx") else ():
            draft = Draft(node, scope, self._opset, self._names)
            if (results := rule(node, draft)) is None:
                continue
            if self._opset >= draft.oldest_opset:
                self._doubt(draft.doubt)
                return draft.finish(results)
            self._doubt(doubts.too_old(node, self._opset))
        return []

    def _doubt(self, doubt: str | None) -> None:
        if doubt and doubt not in self.notes.doubts:
            self.notes.doubts.append(doubt)


def _apply(change: _Pass, typed: onnx.GraphProto, scope: Scope) -> bool:
    """To the scope's graph, after those inside it."""
    changed = False
    for node, twin in zip(scope.graph.node, typed.node, strict=True):
        for inner, inner_typed in zip(subgraphs(node), subgraphs(twin), strict=True):
            changed |= _apply(change, inner_typed, Scope(inner, inner_typed, scope))
    return change(scope.graph, scope) or changed
