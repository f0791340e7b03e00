"""Operation chains, as graphs for ONNX Runtime."""

import pytest
import torch

from tests.support.layers import settings
from torchcdk.errors import BuildError
from torchcdk.reference.tensors import DTYPES

CHAINS = {
    "argmax": ("[[1]]", lambda x: x.argmax(1)),
    "sum": ("[[]]", lambda x: x.sum()),
    "[sigmoid, log]": ("[[], []]", lambda x: x.sigmoid().log()),
    "[cumsum, t]": ("[1, []]", lambda x: x.cumsum(1).t()),
    "[erf, mean]": ("[[], 0]", lambda x: x.erf().mean(0)),
    "amax": ("[[1, true]]", lambda x: x.amax(1, True)),
    "gt": ("[[1]]", lambda x: x > 1),
}


class Same(torch.nn.Module):
    def forward(self, x):
        return x.clone()


def build(bench, element, chains):
    fields = ", ".join(
        f"{{name: f{index}, operations: {operations}, arguments: {arguments}}}"
        for index, (operations, arguments) in enumerate(chains)
    )
    given = "float, cast: half" if element == "half" else element
    return bench.build(settings("[n, m]", given, reply=f"[{fields}]", engine="onnxruntime"), Same())


@pytest.mark.parametrize("element", DTYPES)
def test_chains_give_what_pytorch_gives_for_every_element_type(bench, element):
    chains = {
        name: chain for name, chain in CHAINS.items() if (name, element) != ("argmax", "bool")
    }
    layer = build(bench, element, [(name, arguments) for name, (arguments, _) in chains.items()])
    x = torch.tensor([[3, 0, 7, 7, 1], [-15, 2, 0, 100, -1], [1, 1, 1, 0, 120]]).to(DTYPES[element])
    rounding = {"atol": 1e-2, "rtol": 1e-2} if element == "half" else {"atol": 1e-5, "rtol": 1e-5}
    for index, (_, reference) in enumerate(chains.values()):
        (actual,) = layer.run_ort(x, file=layer.manifest["operations"][f"f{index}"])
        torch.testing.assert_close(actual, reference(x), **rounding)


def test_a_loss_of_precision_is_a_doubt(bench):
    layer = build(bench, "double", [("avg_pool1d", "[[[2]]]")])
    assert "for double, so it is worked out in float" in layer.doubts["onnx_operators"]


def test_an_operation_that_only_the_newer_exporter_knows(bench):
    layer, x = build(bench, "float", [("sinh", "[[]]")]), torch.randn(4, 9)
    torch.testing.assert_close(layer.run_ort(x, file="model.ptc.op0")[0], x.sinh())


def test_an_operation_that_onnx_lacks_is_refused(bench):
    with pytest.raises(BuildError, match=r"digamma on float.*`engine: libtorch`"):
        build(bench, "float", [("digamma", "[[]]")])
