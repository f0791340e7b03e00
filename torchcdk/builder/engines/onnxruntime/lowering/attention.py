"""Finds softmax(queries x keys x scale + mask) x values, and makes one node of it.

That is faster, and unlike ONNX Runtime's kernels it gives a padded text the same bits as the text
alone. Any difference in a last bit would grow, by the next layers' rounding, to their whole error.
"""

import numpy as np
from onnx import NodeProto

from torchcdk.builder.engines.onnxruntime.lowering.editor import Editor, kind_of
from torchcdk.builder.engines.onnxruntime.rewrites.scope import attribute

_AXIS_IS_LAST_BY_DEFAULT = 13  # from this opset on
_SWALLOWS_A_SCORE = -1e30


def fuse_attention(editor: Editor) -> None:
    def fuse(node: NodeProto) -> None:
        order = attribute(node, "perm", [])
        if kind_of(node) == "MatMul":
            _fuse(editor, node, node, [])
        elif kind_of(node) == "Transpose" and order and order[-1] == len(order) - 1:
            product = editor.maker(node.input[0], "MatMul")
            if product and editor.only_reader(node.input[0], "Transpose"):
                _fuse(editor, product, node, order)

    editor.visit(fuse)


def _fuse(editor: Editor, product: NodeProto, last: NodeProto, order: list[int]) -> None:
    weights = _with_nans(editor, product.input[0])
    softmax = editor.maker(weights, "Softmax")
    if softmax is None or not editor.only_reader(product.input[0], "MatMul"):
        return
    axis = attribute(softmax, "axis", -1 if editor.opset >= _AXIS_IS_LAST_BY_DEFAULT else 1)
    if axis not in (-1, (editor.rank(softmax.input[0]) or 0) - 1):
        return
    for scores, masking in _readings(editor, softmax.input[0]):
        scores, scale = _unscaled(editor, scores)
        first = editor.maker(scores, "MatMul")
        if first is None or len(editor.readers(scores)) != 1:
            continue
        operands = [_operand(editor, name) for name in first.input]
        scale *= operands[0][2] * operands[1][2]
        operands.append((*_untransposed(editor, product.input[1]), 1))
        is_matrix = (len(perm) >= 2 or _has_two_axes(editor, name) for name, perm, _ in operands)
        if not all(is_matrix) or not editor.is_float(scores):
            return
        names, orders, _ = zip(*operands, strict=True)
        if any(editor.rank(name) == 2 and editor.constant(name) is not None for name in names[1:]):
            return  # Those are linear layers.
        editor.add(
            "torchcdk.Attention",
            *names,
            _mask(editor, masking, softmax.input[0]),
            into=last.output,
            scale=scale,
            drops_nan=int(weights != product.input[0]),
            result=order,
            **dict(zip(("queries", "keys", "values"), orders, strict=True)),
        )
        return


def _with_nans(editor: Editor, name: str) -> str:
    """The value before its NaNs were set to 0, as PyTorch's own attention is exported."""
    fill = editor.maker(name, "Where")
    test = fill and editor.maker(fill.input[0], "IsNaN")
    if not (fill and test and test.input[0] == fill.input[2]):
        return name
    zero = editor.constant(fill.input[1])
    return str(test.input[0]) if zero is not None and zero.tolist() in (0, [0]) else name


def _readings(editor: Editor, name: str) -> list[tuple[str, str]]:
    """The ways to take what a softmax reads as scores, and what masks them."""
    if node := editor.maker(name, "Add"):
        return [(node.input[0], node.input[1]), (node.input[1], node.input[0])]
    if (node := editor.maker(name, "Where")) and (
        editor.scalar(node.input[1]) or 0
    ) <= _SWALLOWS_A_SCORE:
        return [(node.input[2], node.input[0])]
    return [(name, "")]


def _mask(editor: Editor, masking: str, masked: str) -> str:
    if fill := editor.maker(masked, "Where"):
        return editor.add("Where", masking, fill.input[1], editor.weight(np.zeros((), np.float32)))
    return masking


def _unscaled(editor: Editor, name: str) -> tuple[str, float]:
    if node := editor.maker(name, "Mul", "Div"):
        left, right = node.input
        if factor := editor.scalar(right):
            return left, factor if node.op_type == "Mul" else 1 / factor
        if node.op_type == "Mul" and (factor := editor.scalar(left)):
            return right, factor
    return name, 1.0


def _untransposed(editor: Editor, name: str) -> tuple[str, list[int]]:
    node = editor.maker(name, "Transpose")
    order = attribute(node, "perm", []) if node else []
    return (node.input[0] if node and order else name), order


def _operand(editor: Editor, name: str) -> tuple[str, list[int], float]:
    name, scale = _unscaled(editor, name)
    return *_untransposed(editor, name), scale


def _has_two_axes(editor: Editor, name: str) -> bool:
    """Or more. A MatMul of a vector drops an axis."""
    if (rank := editor.rank(name)) is not None:
        return rank >= 2
    if node := editor.maker(name, "Transpose"):
        return len(attribute(node, "perm", [])) >= 2
    node = editor.maker(name, "Add", "Mul", "Div", "Concat")
    return node is not None and _has_two_axes(editor, node.input[0])
