"""Takes a model along the path that a build does, and compares it with PyTorch."""

import onnx
import torch

from torchcdk.builder.engines.onnxruntime import convert, optimise
from torchcdk.builder.engines.onnxruntime.rewrites import rewrite_model
from torchcdk.builder.engines.onnxruntime.session import OrtRunner


class Functions(torch.nn.Module):
    """One output for each, since an export takes far longer than a run."""

    def __init__(self, *functions):
        super().__init__()
        self.functions = functions

    def forward(self, x, y):
        return tuple(function(x, y) for function in self.functions)


def traced(model, inputs):
    return convert.from_module(model.eval(), inputs, [[] for _ in inputs])


def exported(model, inputs):
    return convert.from_program(torch.export.export(model.eval(), tuple(inputs)))


def parsed(text, opset=20):
    imports = f'"" : {opset}, "com.microsoft" : 1, "local" : 1'
    return onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{imports}]> {text}")


def shipped(graph, folder, **options):
    assert rewrite_model(graph, **options) == []
    optimise.save_portable(graph.SerializeToString(), folder / "model.ort")
    runner = OrtRunner(folder / "model.ort")
    return lambda *inputs: list(runner(inputs).values())


def kinds(graph):
    return [node.op_type for node in graph.graph.node]


def assert_same(actual, expected, *, rtol=1e-4, atol=0.0, name=""):
    """Integers must be equal."""
    bounds = {"rtol": rtol, "atol": atol} if expected.is_floating_point() else {}
    torch.testing.assert_close(
        actual, expected, equal_nan=True, msg=lambda text: f"{name}: {text}", **bounds
    )
