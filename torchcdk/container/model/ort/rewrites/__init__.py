"""Mends an ONNX graph where ONNX Runtime's kernels would answer otherwise than PyTorch.

A rule takes one node, and gives what replaces it. It first asks what can reach that node, so that
a graph pays only for the faults that it could show.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.inliner

from torchcdk.container.model.ort.rewrites import (
    bfloat16,
    division,
    doubts,
    exponentials,
    integers,
    nans,
    norms,
    pooling,
    resizing,
    saturation,
)
from torchcdk.container.model.ort.rewrites.draft import Draft, Names, Rule
from torchcdk.container.model.ort.rewrites.scope import Scope, reads, subgraphs, with_types

_OLDEST_OPSET = 11

_RULES: dict[str, list[Rule]] = defaultdict(list)
for _module in (division, integers, norms, exponentials, pooling, resizing, nans):
    for _kind, _rule in _module.RULES.items():
        _RULES[_kind].append(_rule)


@dataclass(frozen=True)
class Rewritten:
    graph: Path
    """The source itself, if nothing changed."""
    warnings: list[str]


def rewrite(source: Path, target: Path, *, finite_inputs: bool = False) -> Rewritten:
    """`finite_inputs` promises that no input holds NaN, as is so for a decoded photo."""
    model = onnx.load(source, format="protobuf")
    rewriter = _Rewriter(model, finite_inputs)
    if rewriter.changed:
        onnx.save(model, target, format="protobuf")
    return Rewritten(target if rewriter.changed else source, rewriter.warnings)


def rewrite_model(model: onnx.ModelProto, *, finite_inputs: bool = False) -> list[str]:
    """Works in place, and gives the warnings."""
    return _Rewriter(model, finite_inputs).warnings


class _Rewriter:
    def __init__(self, model: onnx.ModelProto, finite_inputs: bool) -> None:
        if model.functions:
            model.CopyFrom(onnx.inliner.inline_local_functions(model, convert_version=True))
        self.changed = bfloat16.widen(model.graph)
        self.warnings: list[str] = []
        versions = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}
        self._opset = versions.get("ai.onnx", 0)
        self._names = Names(model.graph)
        typed = with_types(model)
        self._mend(model.graph, typed, Scope(model.graph, typed, None, finite_inputs))

    def _mend(self, graph: onnx.GraphProto, typed: onnx.GraphProto, scope: Scope) -> None:
        nodes: list[onnx.NodeProto] = []
        if replaced := saturation.make_unsigned(graph, scope):
            self._warn(saturation.WARNING)
        for node, twin in zip(graph.node, typed.node, strict=True):
            for inner, inner_typed in zip(subgraphs(node), subgraphs(twin), strict=True):
                self._mend(inner, inner_typed, Scope(inner, inner_typed, scope))
            self._warn(doubts.about(node, scope))
            replacement = self._replacement(node, scope)
            replaced = replaced or bool(replacement)
            nodes += replacement or [node]
        if replaced:
            self.changed = True
            kept = onnx.GraphProto(node=_needed(nodes, graph))
            del graph.node[:]
            graph.node.extend(kept.node)

    def _replacement(self, node: onnx.NodeProto, scope: Scope) -> list[onnx.NodeProto]:
        for rule in _RULES[node.op_type] if node.domain in ("", "ai.onnx") else ():
            draft = Draft(node, scope, self._opset, self._names)
            if (results := rule(node, draft)) is None:
                continue
            if self._opset >= _OLDEST_OPSET:
                return draft.finish(results)
            self._warn(doubts.too_old(self._opset, _OLDEST_OPSET))
        return []

    def _warn(self, warning: str | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)


def _needed(nodes: list[onnx.NodeProto], graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """ONNX Runtime would run a node that nothing reads any more."""
    wanted = {value.name for value in graph.output}
    kept = []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            kept.append(node)
            wanted.update(reads(node))
    return kept[::-1]
