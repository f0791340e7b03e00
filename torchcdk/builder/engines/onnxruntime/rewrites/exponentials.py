"""Functions of exp and log whose small results are lost, to an approximation or to rounding."""

from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Results, Rule
from torchcdk.builder.engines.onnxruntime.rewrites.scope import FLOATS, Reach

_SMALL = 0.5


def _log1p(draft: Draft, value: str) -> str:
    """Adds back what rounding took from 1 + x."""
    total = draft.op("Add", value, 1)
    lost = draft.op("Div", draft.op("Sub", value, draft.op("Sub", total, 1)), total)
    small = draft.op("Less", draft.op("Abs", value), _SMALL)
    return draft.op("Add", draft.op("Log", total), draft.op("Where", small, lost, 0))


def softplus(draft: Draft, value: str) -> str:
    if draft.type != TensorProto.DOUBLE:
        return draft.op("Softplus", value)
    tail = draft.op("Exp", draft.op("Neg", draft.op("Abs", value)))
    return draft.op("Add", draft.op("Relu", value), _log1p(draft, tail))


def _log(node: NodeProto, draft: Draft) -> Results:
    scope, (value,) = draft.scope, node.input
    if draft.type not in FLOATS or not scope.reaches(Reach.DATA, value):
        return None
    if sigmoid := scope.maker(value, "Sigmoid"):
        return draft.op("Neg", softplus(draft, draft.op("Neg", sigmoid.input[0])))
    if softmax := scope.maker(value, "Softmax"):
        # Softmax reaches 0 sooner than PyTorch's. Exp reaches it at the same point.
        return draft.again(draft.op("Exp", draft.like(softmax, kind="LogSoftmax")[0]))
    if total := scope.maker(value, "Add"):
        for one, other in (total.input, reversed(total.input)):
            if scope.is_one(one):
                return _log1p(draft, other)
    return None


def _expm1(node: NodeProto, draft: Draft) -> Results:
    power = draft.scope.maker(node.input[0], "Exp")
    if power is None or not draft.scope.is_one(node.input[1]):
        return None
    half = draft.op("Tanh", draft.op("Mul", power.input[0], 0.5))
    exact = draft.op("Div", draft.op("Mul", half, 2), draft.op("Sub", 1, half))
    small = draft.op("Less", draft.op("Abs", power.input[0]), _SMALL)
    return draft.op("Where", small, exact, draft.again())


def _sigmoid(node: NodeProto, draft: Draft) -> Results:
    """The kernel is up to 1e-7 out: all of a small probability, but nothing to a gate."""
    scope, (result,) = draft.scope, node.output
    gates = result not in scope.outputs and all(
        reader.op_type == "Mul" and all(scope.constant(name) is None for name in reader.input)
        for reader in scope.readers[result]
    )
    if gates or draft.type not in FLOATS:
        return None
    # In half, exp would overflow while the result is still a number.
    working = TensorProto.FLOAT if draft.type == TensorProto.FLOAT16 else draft.type
    power = draft.op("Exp", draft.op("Neg", draft.cast(node.input[0], working)))
    return draft.cast(draft.op("Reciprocal", draft.op("Add", power, draft.constant(1, working))))


RULES: dict[str, Rule] = {
    "Log": _log,
    "Sub": _expm1,
    "Sigmoid": _sigmoid,
}
