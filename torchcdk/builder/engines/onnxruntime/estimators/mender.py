"""The graph that is being mended, and what the build will say of it."""

from collections.abc import Callable

import onnx
from onnx import NodeProto, helper

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Names, Results, put_in_place
from torchcdk.builder.engines.onnxruntime.rewrites.scope import Scope
from torchcdk.builder.engines.onnxruntime.rewrites.types import with_types
from torchcdk.doubts import Doubt
from torchcdk.model_files.estimator.graph import ML
from torchcdk.spec import Spec

_OLDEST_OPSETS = {"": 9, ML: 1}
"""What the new nodes need. No operator that these converters write means less in them."""


class Mender:
    def __init__(self, model: onnx.ModelProto, name: str, spec: Spec) -> None:
        self.model, self.graph, self.name, self.spec = model, model.graph, name, spec
        self.lines: list[str] = []
        self.doubts: list[Doubt] = []
        self.names = Names(model.graph)
        opsets = dict(_OLDEST_OPSETS)
        for entry in model.opset_import:
            domain = "" if entry.domain == "ai.onnx" else entry.domain
            opsets[domain] = max(entry.version, opsets.get(domain, 0))
        del model.opset_import[:]
        model.opset_import.extend(map(helper.make_opsetid, opsets, opsets.values()))
        self._opset = opsets[""]

    def replace(
        self,
        rule: Callable[["Mender", NodeProto, Draft], Results],
        *kinds: str,
        typed: bool = False,
    ) -> bool:
        """Tries the rule on each node of these kinds. Only if `typed` does it see inner types."""
        if not any(node.op_type in kinds for node in self.graph.node):
            return False
        scope = Scope(self.graph, with_types(self.model) if typed else self.graph, None)
        found = []
        for node in self.graph.node:
            draft = Draft(node, scope, self._opset, self.names)
            results = rule(self, node, draft) if node.op_type in kinds else None
            found.append([] if results is None else draft.finish(results))
        if any(found):
            put_in_place(self.graph, found)
        return any(found)
