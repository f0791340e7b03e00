"""The operators of MXNet's vision models, each as it works outside training."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from torchcdk.sources.mxnet.graph import Graph, Value, weight_name
from torchcdk.sources.mxnet.symbol import Node, Unsupported

_ACTIVATIONS = {"relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh"}
_LAYOUTS = ("", "NCW", "NCHW", "NCDHW")


def _convolution(graph: Graph, node: Node, x: Value) -> Value:
    node.choice("layout", "", _LAYOUTS)
    kernel, filters = _kernel(node, x), node.integer("num_filter")
    window = _window(node, kernel) | {"dilations": _per_axis(node, "dilate", kernel, 1)}
    groups, has_bias = node.integer("num_group", 1), not node.flag("no_bias", False)
    inputs = [x, graph.weight(weight_name(node, 1, "weight"), [filters, None, *kernel])]
    if has_bias:
        inputs.append(graph.weight(weight_name(node, 2, "bias"), [filters]))
    return graph.add("Conv", inputs, x.rank, group=groups, **window)


def _fully_connected(graph: Graph, node: Node, x: Value) -> Value:
    width, has_bias = node.integer("num_hidden"), not node.flag("no_bias", False)
    if node.flag("flatten", True):
        x = _flatten(graph, node, x)
    weight = graph.weight(weight_name(node, 1, "weight"), [width, None])
    bias = [graph.weight(weight_name(node, 2, "bias"), [width])] if has_bias else []
    if x.rank == 2:
        return graph.add("Gemm", [x, weight, *bias], transB=1)
    product = graph.add("MatMul", [x, graph.add("Transpose", [weight])], x.rank)
    return _sum(graph, node, product, *bias)


def _batch_norm(graph: Graph, node: Node, x: Value) -> Value:
    node.ignore("momentum", "use_global_stats")
    if node.integer("axis", 1) not in (1, 1 - x.rank):
        raise node.refusal("axis")
    if node.flag("output_mean_var", False):
        raise node.refusal("output_mean_var")
    epsilon, has_gamma = node.number("eps", 1e-3), not node.flag("fix_gamma", True)
    shape = graph.array(weight_name(node, 2, "beta")).shape[:1]
    roles = enumerate(("beta", "moving_mean", "moving_var"), 2)
    others = [graph.weight(weight_name(node, n, role), shape) for n, role in roles]
    if has_gamma:
        gamma = graph.weight(weight_name(node, 1, "gamma"), shape)
    else:
        gamma = graph.constant([1] * sum(shape), shape)
    return graph.add("BatchNormalization", [x, gamma, *others], x.rank, epsilon=epsilon)


def _pooling(graph: Graph, node: Node, x: Value) -> Value:
    node.choice("layout", "", _LAYOUTS)
    node.ignore("p_value")  # of the type `lp`
    is_max = node.choice("pool_type", "max", ("max", "avg")) == "max"
    op, counts_pad = "MaxPool" if is_max else "AveragePool", node.flag("count_include_pad", True)
    if node.flag("global_pool", False):
        node.ignore("kernel", "stride", "pad", "pooling_convention")
        return graph.add(f"Global{op}", [x])

    kernel = _kernel(node, x)
    window = _window(node, kernel)
    is_full = node.choice("pooling_convention", "valid", ("valid", "full")) == "full"
    counts_pad = counts_pad and not is_max and any(window["pads"])
    axes = list(zip(kernel, window["strides"], window["pads"], strict=False))
    rounds_up = is_full and any(stride > 1 for _, stride, _ in axes)
    # MXNet keeps a last window that lies wholly past the edge, and ONNX drops it. Releases of each
    # also differ among themselves on how much of an overhang counts towards a mean.
    if rounds_up and (counts_pad or any(stride + pad > size for size, stride, pad in axes)):
        raise node.refusal("pool_type", "pooling_convention", "kernel", "stride", "pad")
    mean = {} if is_max else {"count_include_pad": int(counts_pad)}
    return graph.add(op, [x], x.rank, ceil_mode=int(rounds_up), **window, **mean)


def _kernel(node: Node, x: Value) -> list[int]:
    if not (kernel := node.sizes("kernel")) or len(kernel) != x.rank - 2:
        raise node.refusal("kernel")
    return kernel


def _window(node: Node, kernel: list[int]) -> dict[str, list[int]]:
    return {
        "kernel_shape": kernel,
        "strides": _per_axis(node, "stride", kernel, 1),
        "pads": _per_axis(node, "pad", kernel, 0) * 2,
    }


def _per_axis(node: Node, key: str, kernel: list[int], default: int) -> list[int]:
    if len(sizes := node.sizes(key) or [default] * len(kernel)) != len(kernel):
        raise node.refusal(key)
    return sizes


def _activation(graph: Graph, node: Node, x: Value) -> Value:
    return graph.add(_ACTIVATIONS[node.choice("act_type", "", _ACTIVATIONS)], [x])


def _clip(graph: Graph, node: Node, x: Value) -> Value:
    bounds = [graph.constant([node.number(key)], []) for key in ("a_min", "a_max")]
    return graph.add("Clip", [x, *bounds])


def _local_response_norm(graph: Graph, node: Node, x: Value) -> Value:
    if (size := node.integer("nsize")) % 2 == 0:
        raise node.refusal("nsize")
    alpha, beta = node.number("alpha", 1e-4), node.number("beta", 0.75)
    return graph.add("LRN", [x], size=size, alpha=alpha, beta=beta, bias=node.number("knorm", 2))


def _flatten(graph: Graph, node: Node, x: Value) -> Value:
    return x if x.rank == 2 else graph.add("Flatten", [x], 2, axis=1)


def _dropout(graph: Graph, node: Node, x: Value) -> Value:
    node.ignore("p", "axes")
    node.choice("mode", "training", ["training"])
    return x


def _concat(graph: Graph, node: Node, *parts: Value) -> Value:
    node.ignore("num_args")
    return graph.add("Concat", parts, axis=node.integer("dim", 1))


def _sum(graph: Graph, node: Node, *parts: Value) -> Value:
    node.ignore("num_args")
    return reduce(lambda a, b: graph.add("Add", [a, b]), parts)


def _softmax(graph: Graph, node: Node, x: Value) -> Value:
    node.choice("dtype", "float32", ["float32"])
    if node.number("temperature", 1) != 1:
        raise node.refusal("temperature")
    if node.flag("use_length", False):
        raise node.refusal("use_length")
    return graph.add("Softmax", [x], axis=node.integer("axis", -1))


def _softmax_output(graph: Graph, node: Node, x: Value) -> Value:
    node.ignore("grad_scale", "ignore_label", "use_ignore", "normalization")
    node.ignore("out_grad", "smooth_alpha")
    by_channel, by_last = node.flag("multi_output", False), node.flag("preserve_shape", False)
    if x.rank > 2 and not (by_channel or by_last):
        # MXNet takes it over the last axis where it is built with MKL-DNN, and else over all.
        raise Unsupported(f"{node.op} on {x.rank} axes, with no `multi_output`")
    return graph.add("Softmax", [x], axis=1 if by_channel else -1)


def _softmax_activation(graph: Graph, node: Node, x: Value) -> Value:
    if node.choice("mode", "instance", ("instance", "channel")) == "instance" and x.rank > 2:
        raise Unsupported(f"{node.op} on {x.rank} axes, with mode=instance")
    return graph.add("Softmax", [x], axis=1)


class Operator(NamedTuple):
    translate: Callable[..., Value]
    is_variadic: bool = False
    """Otherwise only its first input is data, and the others are weights or labels."""


OPERATORS = {
    "Activation": Operator(_activation),
    "BatchNorm": Operator(_batch_norm),
    "clip": Operator(_clip),
    "Convolution": Operator(_convolution),
    "Dropout": Operator(_dropout),
    "FullyConnected": Operator(_fully_connected),
    "LRN": Operator(_local_response_norm),
    "Pooling": Operator(_pooling),
    "relu": Operator(lambda graph, _, x: graph.add("Relu", [x])),
    "softmax": Operator(_softmax),
    "SoftmaxActivation": Operator(_softmax_activation),
    **dict.fromkeys(("SoftmaxOutput", "Softmax"), Operator(_softmax_output)),
    **dict.fromkeys(("Flatten", "flatten"), Operator(_flatten)),
    **dict.fromkeys(("identity", "_copy"), Operator(lambda _graph, _node, x: x)),
    **dict.fromkeys(("Concat", "concat"), Operator(_concat, is_variadic=True)),
    **dict.fromkeys(
        ("elemwise_add", "_Plus", "_plus", "_add", "broadcast_add", "add_n", "ElementWiseSum"),
        Operator(_sum, is_variadic=True),
    ),
}
