"""Names the operators that are known to differ from PyTorch, and that no rule mends."""

from onnx import NodeProto

from torchcdk.builder.engines.onnxruntime.rewrites.scope import Reach, Scope

_NEED_A_TYPE = {"Div", "Mod", "Max", "Min", "ReduceMax", "ReduceMin", "MaxPool"}


def about(node: NodeProto, scope: Scope) -> str | None:
    kind = node.op_type
    if _uncentred(node, scope):
        return (
            f"ONNX Runtime's {kind} loses precision on values that are far from zero and close "
            "to each other, and this one could not be rewritten."
        )
    if kind == "Log" and _sums_powers(node, scope):
        return (
            "logcumsumexp gives -inf on ONNX Runtime where the first values are about 100 or more "
            "below the row's largest. PyTorch gives a number."
        )
    is_untyped = kind in _NEED_A_TYPE and not scope.working_type(node)
    if is_untyped and scope.reaches(Reach.DATA, *node.input):
        return (
            f"The graph does not say which type a {kind} works in, so it was not rewritten. It may "
            "differ from PyTorch on NaN, on integers past 32 bits, or on a divisor of zero."
        )
    return None


def too_old(node: NodeProto, opset: int) -> str:
    return (
        f"ONNX Runtime's {node.op_type} differs from PyTorch's on extreme values, and cannot be "
        f"rewritten in a graph of opset {opset}. Export it with opset 11 or later."
    )


def _uncentred(node: NodeProto, scope: Scope) -> bool:
    """Other fused operators hide what lies further up, so only a request's own values count."""
    fused = node.op_type == "SkipLayerNormalization"
    return fused and any(value.name in node.input[:2] for value in scope.graph.input)


def _sums_powers(node: NodeProto, scope: Scope) -> bool:
    total = scope.maker(node.input[0], "CumSum")
    power = total and scope.maker(total.input[0], "Exp")
    return bool(power and scope.maker(power.input[0], "Sub"))
