"""Operators that both exporters convert wrongly, each written once in ONNX's own."""

from collections.abc import Callable
from math import inf, pi
from typing import Any

from onnx import TensorProto

Op = Callable[..., Any]
"""Adds a node, from its kind, inputs and attributes. `Constant` takes a plain number."""

_PAST_ANY_TABLE = 2**62


def checked_ids(op: Op, ids: Any) -> Any:
    """A negative id is an error, as in PyTorch. Gather would count it from the table's end."""
    ids = op("Cast", ids, to=TensorProto.INT64)
    return op("Where", op("Less", ids, op("Constant", 0)), op("Constant", _PAST_ANY_TABLE), ids)


def one_hot(op: Op, ids: Any, count: Any) -> Any:
    """An id outside the classes is an error, as in PyTorch. OneHot would give a row of zeros."""
    classes = op("Range", op("Constant", 0), count, op("Constant", 1))
    column = op("Unsqueeze", op("Gather", classes, checked_ids(op, ids)), op("Constant", [-1]))
    return op("Cast", op("Equal", column, classes), to=TensorProto.INT64)


def remainder(op: Op, x: Any, y: Any) -> Any:
    """Of floats. x - floor(x / y) * y is a whole `y` out where the quotient rounds up."""
    rest = op("Mod", x, y, fmod=1)
    return op("Where", _signs_differ(op, rest, y), op("Add", rest, y), rest)


def floor_divide(op: Op, x: Any, y: Any) -> Any:
    """Of floats, to go with `remainder`: 1 // 0.1 is 9."""
    rest = op("Mod", x, y, fmod=1)
    whole = op("Round", op("Div", op("Sub", x, rest), y))
    whole = op("Sub", whole, op("CastLike", _signs_differ(op, rest, y), x))
    return op("Where", op("Equal", y, _like(op, 0, y)), op("Div", x, y), whole)


def floor_divide_integers(op: Op, x: Any, y: Any) -> Any:
    quotient = op("Div", x, y)
    rest = op("Sub", x, op("Mul", quotient, y))
    return op("Sub", quotient, op("CastLike", _signs_differ(op, rest, y), x))


def trunc_divide(op: Op, x: Any, y: Any) -> Any:
    quotient = op("Div", x, y)
    return op("Where", _negative(op, quotient), op("Ceil", quotient), op("Floor", quotient))


def atan2(op: Op, y: Any, x: Any) -> Any:
    """The exporters' has the wrong sign on the negative axis, and no answer at the origin."""
    on_axis = op("And", op("Equal", y, _like(op, 0, y)), op("Not", op("IsNaN", x)))
    angle = op("Where", on_axis, y, op("Atan", op("Div", y, x)))
    turn = op("Where", _sign_bit(op, y), _like(op, -pi, y), _like(op, pi, y))
    return op("Where", _sign_bit(op, x), op("Add", angle, turn), angle)


def logaddexp(op: Op, x: Any, y: Any) -> Any:
    larger = op("Max", x, y)
    total = op("Add", larger, op("Softplus", op("Sub", op("Min", x, y), larger)))
    return op("Where", op("Equal", op("Abs", larger), _like(op, inf, x)), larger, total)


def _like(op: Op, number: float, value: Any) -> Any:
    return op("CastLike", op("Constant", number), value)


def _negative(op: Op, value: Any) -> Any:
    return op("Less", value, _like(op, 0, value))


def _sign_bit(op: Op, value: Any) -> Any:
    return op("Or", _negative(op, value), _negative(op, op("Reciprocal", value)))


def _signs_differ(op: Op, rest: Any, divisor: Any) -> Any:
    nonzero = op("Not", op("Equal", rest, _like(op, 0, rest)))
    return op("And", nonzero, op("Xor", _negative(op, rest), _negative(op, divisor)))
