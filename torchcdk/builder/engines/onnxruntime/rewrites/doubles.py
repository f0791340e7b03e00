"""Functions that ONNX Runtime lacks for double, written in those that it has."""

import math
from collections.abc import Callable
from functools import partial

from onnx import NodeProto, TensorProto

from torchcdk.builder.engines.onnxruntime.rewrites.draft import Draft, Operand
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute

_SELU_ALPHA, _SELU_GAMMA = 1.6732632423543772, 1.0507009873554805


def _in_float(draft: Draft, kind: str, x: str) -> str:
    return draft.cast(draft.op(kind, draft.cast(x, TensorProto.FLOAT)))


def _cos(draft: Draft, x: str) -> str:
    """sin(x + π/2) would round a large x."""
    sine = draft.op("Sin", draft.op("Mul", x, 0.5))
    return draft.op("Sub", 1, draft.op("Mul", draft.op("Mul", sine, sine), 2))


def _asin(draft: Draft, x: str) -> str:
    rest = draft.op("Mul", draft.op("Sub", 1, x), draft.op("Add", 1, x))
    return _in_float(draft, "Atan", draft.op("Div", x, draft.op("Sqrt", rest)))


def _acos(draft: Draft, x: str) -> str:
    """In float, the cosine of any angle under 0.0003 is 1."""
    ratio = draft.op("Div", draft.op("Sub", 1, x), draft.op("Add", 1, x))
    return draft.op("Mul", _in_float(draft, "Atan", draft.op("Sqrt", ratio)), 2)


def _hyperbolic(kind: str, draft: Draft, x: str) -> str:
    powers = draft.op("Exp", x), draft.op("Exp", draft.op("Neg", x))
    return draft.op("Mul", draft.op(kind, *powers), 0.5)


def _area(draft: Draft, x: str, offset: int) -> str:
    root = draft.op("Sqrt", draft.op("Add", draft.op("Mul", x, x), offset))
    return draft.op("Log", draft.op("Add", x, root))


def _asinh(draft: Draft, x: str) -> str:
    return draft.op("Mul", draft.op("Sign", x), _area(draft, draft.op("Abs", x), 1))


def _atanh(draft: Draft, x: str) -> str:
    ratio = draft.op("Div", draft.op("Add", 1, x), draft.op("Sub", 1, x))
    return draft.op("Mul", draft.op("Log", ratio), 0.5)


def _gelu(draft: Draft, x: str) -> str:
    share = draft.op("Add", _in_float(draft, "Erf", draft.op("Div", x, math.sqrt(2))), 1)
    return draft.op("Mul", draft.op("Mul", x, 0.5), share)


def _leaky(draft: Draft, x: str, slope: Operand) -> str:
    return draft.op("Where", draft.op("Less", x, 0), draft.op("Mul", x, slope), x)


def _elu(draft: Draft, x: str, alpha: float) -> str:
    tail = draft.op("Mul", draft.op("Sub", draft.op("Exp", x), 1), alpha)
    return draft.op("Where", draft.op("Less", x, 0), tail, x)


def _ramp(draft: Draft, x: str, slope: float, offset: float) -> str:
    return draft.op("Clip", draft.op("Add", draft.op("Mul", x, slope), offset), 0, 1)


def spell_out(node: NodeProto, draft: Draft) -> str | None:
    x, given = node.input[0], partial(attribute, node)
    match node.op_type:
        case "LeakyRelu":
            return _leaky(draft, x, given("alpha", 0.01))
        case "PRelu":
            return _leaky(draft, x, node.input[1])
        case "Elu":
            return _elu(draft, x, given("alpha", 1))
        case "Selu":
            unscaled = _elu(draft, x, given("alpha", _SELU_ALPHA))
            return draft.op("Mul", unscaled, given("gamma", _SELU_GAMMA))
        case "HardSigmoid":
            return _ramp(draft, x, given("alpha", 0.2), given("beta", 0.5))
        case "HardSwish":
            return draft.op("Mul", x, _ramp(draft, x, 1 / 6, 0.5))
    return _PLAIN[node.op_type](draft, x) if node.op_type in _PLAIN else None


_PLAIN: dict[str, Callable[[Draft, str], str]] = {
    "Cos": _cos,
    "Tan": lambda draft, x: draft.op("Div", draft.op("Sin", x), _cos(draft, x)),
    "Asin": _asin,
    "Acos": _acos,
    "Sinh": partial(_hyperbolic, "Sub"),
    "Cosh": partial(_hyperbolic, "Add"),
    "Asinh": _asinh,
    "Acosh": lambda draft, x: _area(draft, x, -1),
    "Atanh": _atanh,
    "Gelu": _gelu,
}
