"""A user's own ONNX file, as the original that the function is compared with."""

import re
from functools import cached_property
from pathlib import Path

import onnx
import onnxruntime
import torch

from torchcdk.container.model.ort import watching
from torchcdk.container.model.ort.rewrites import rewrite
from torchcdk.container.model.ort.session import DTYPES, OrtRunner, ort_cause, session_options
from torchcdk.container.model.runner import Step, step_of
from torchcdk.container.model.training_mode import training_doubts
from torchcdk.doubts import Doubt
from torchcdk.errors import BuildError
from torchcdk.reference.tensors import Tensors
from torchcdk.spec import Spec


class OnnxFileRunner(OrtRunner):
    """A user's own graph. ONNX Runtime's known faults are rewritten in it, as in what ships."""

    def __init__(self, path: Path, spec: Spec, scratch: Path) -> None:
        OrtRunner(path)  # its own errors say best what is wrong with a file
        self._source = path
        self.rewritten = rewrite(
            path, scratch / "original.onnx", finite_inputs=spec.has_finite_inputs
        )
        super().__init__(self.rewritten.graph)
        self._graph = onnx.load(self.rewritten.graph, load_external_data=False).graph
        if any(one.data_type == onnx.TensorProto.FLOAT16 for one in self._graph.initializer):
            self.float_types = frozenset({torch.float16})

    def steps(self, inputs: Tensors) -> list[Step] | None:
        return list(map(step_of, self._opened(inputs).values())) if self._opened else None

    @cached_property
    def _opened(self) -> OrtRunner | None:
        """The graph with its inner values as outputs."""
        names = watching.derived_values(self._graph)
        if names is None:
            return None
        model = onnx.load(self.rewritten.graph)
        known = {value.name for value in (*model.graph.input, *model.graph.output)}
        model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in known)
        return OrtRunner(model.SerializeToString())

    def bounded_outputs(self, inputs: Tensors) -> set[str]:
        return watching.bounded_outputs(self._graph)

    def doubts(self) -> list[Doubt]:
        return training_doubts(self._source)

    def after_fork(self) -> None:
        # Closing the parent's session would wait for its threads.
        self._parents_session = self.session
        options = session_options()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            self.rewritten.graph, options, ["CPUExecutionProvider"]
        )


def open_onnx(path: Path, spec: Spec, scratch: Path) -> OnnxFileRunner:
    try:
        runner = OnnxFileRunner(path, spec, scratch)
    except Exception as error:
        reason = ort_cause(error).replace(str(path), path.name)
        newer = re.search(r"IR version|[Oo]pset \d+ is under development|till opset", str(error))
        advice = " Export it with an older opset and IR version." if newer else ""
        raise BuildError(
            f"{path.name} cannot be loaded by ONNX Runtime {onnxruntime.__version__}: "
            f"{reason}.{advice}"
        ) from error
    for value in (*runner.session.get_inputs(), *runner.session.get_outputs()):
        if value.type not in DTYPES:
            raise BuildError(
                f'{path.name} has "{value.name}" of type {value.type}, but a function passes only '
                "tensors of numbers or booleans. Export it with those (in skl2onnx, zipmap=False)."
            )
    return runner
