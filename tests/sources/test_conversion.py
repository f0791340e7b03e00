"""A Python class becomes a model that needs no Python, and stays the reference for it."""

import pytest
import torch
from torch import nn

from tests.support.layers import settings
from torchcdk.errors import BuildError
from torchcdk.model_files.formats import ModelFormat, detect_format
from torchcdk.sources.python_class.conversion import save_without_python
from torchcdk.sources.python_class.reference import answer_cases
from torchcdk.sources.script.process import ClassExport, ClassRun, EagerJob
from torchcdk.spec import Input, Output, Spec

pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")

TEXT = Input(name="data", encoding="text", type="long", shape=(1, "tokens"))
IMAGE = Input(name="data", encoding="image", type="byte", shape=(1, 3, "h", "w"), divide=255)
ONE, TWO = torch.ones(1, 4), torch.full((1, 4), 2.0)


def row(name="data", **keys):
    return Input(name=name, encoding="list", type="float", shape=("batch", 4), **keys)


def module(forward):
    """A lambda cannot be scripted."""
    return type("Net", (nn.Module,), {"forward": forward})().eval()


class Host:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "model"

    def convert(self, model, *inputs, compiled=False, engine="libtorch"):
        work = ClassExport(model=self.path, compiled=compiled)
        spec = Spec(
            path=self.folder,
            inputs=inputs or [row()],
            outputs=[Output(name="output")],
            engine=engine,
        )
        files = {"model_file": self.folder / "net.py", "weights": self.folder / "weights"}
        self.model, self.job = (
            model,
            EagerJob(spec=spec, work=work, **files),
        )
        self.origin = save_without_python(self.job, work, model)
        return self.origin.lines[0]

    def saved(self):
        if detect_format(self.path) is ModelFormat.TORCHSCRIPT:
            return torch.jit.load(self.path)
        with self.path.open("rb") as file:
            return torch.export.load(file).module()

    def names(self):
        return [argument.name for argument in self.saved().forward.schema.arguments[1:]]

    def run_class(self, *cases):
        work = ClassRun(inputs=self.folder / "inputs", outputs=self.folder / "outputs")
        torch.save(list(cases), work.inputs)
        answer_cases(self.job, work, self.model)
        return torch.load(work.outputs)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_a_class_that_cannot_be_scripted_is_traced(host):
    assert "was traced" in host.convert(module(lambda self, x, **options: x * 2))
    assert host.saved()(torch.ones(5, 4)).sum() == 40


def refusing(self, x, **options):
    if (x < -900).any():
        raise ValueError("a failed sensor")
    return x


def sized(self, x, **options):
    assert x.shape[1] == 4
    return x * 2 if torch.ones(1) > 0 else x


@pytest.mark.parametrize("forward", [refusing, sized])
def test_a_trace_that_fixes_a_decision_on_values_is_a_doubt(host, forward):
    assert "was traced" in host.convert(module(forward))
    assert [doubt.name for doubt in host.origin.doubts] == ["traced_branch"] * (forward is refusing)


WINDOW = 365


def windowed(self, x, **options):
    if len(x) > WINDOW:
        x = x[-WINDOW:]
    return x.sum(0)


def capped(self, x, **options):
    if x.shape[0] >= 64:
        raise ValueError("too many rows")
    return x


@pytest.mark.parametrize(("forward", "rows"), [(windowed, 366), (capped, 64)])
def test_so_is_one_that_fixes_a_decision_on_a_size(host, forward, rows):
    assert "was traced" in host.convert(module(forward))
    [doubt] = host.origin.doubts
    assert (doubt.name, f"For [{rows}, 4]," in doubt.message) == ("traced_branch", True)


def test_a_trace_that_fixes_a_size_gives_way_to_an_export(host):
    model = module(lambda self, rows: rows * torch.sym_float(rows.shape[0]))
    assert "was exported" in host.convert(model)
    assert host.saved()(torch.ones(5, 4)).sum() == 100
    with host.path.open("rb") as file:
        assert torch.export.load(file).graph_signature.user_inputs == ("rows",)


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_trace_that_loses_a_branch_is_refused_in_any_unit(host, unit):
    model = module(lambda self, x: (x * 1000, (x + 1 if x.sum() > 0 else x - 1) * unit))
    with pytest.raises(BuildError, match="traced: it answers otherwise on float"):
        host.convert(model)


def test_an_archives_pt2_options_ask_for_an_exported_program(host):
    host.convert(nn.Linear(4, 2), compiled=True)
    assert detect_format(host.path) is ModelFormat.EXPORTED


@pytest.mark.parametrize(
    ("forward", "names"),
    [
        (lambda self, a, b: a - b, ["a", "b"]),
        (lambda self, a, scale=1, b=None: (a - b) * scale, ["a", "b"]),
        (lambda self, a, /, *, b: a - b, ["a", "b"]),
        (lambda self, a, **more: a - more["b"], ["a", "b"]),
        (lambda self, **all: all["a"] - all["b"], ["b", "a"]),
        (lambda self, *all, **more: all[1] - all[0], ["args_0", "args_1"]),
    ],
)
def test_inputs_go_by_name_and_the_trace_keeps_the_names(host, forward, names):
    host.convert(module(forward), row("b"), row("a"))
    assert host.names() == names
    case = {name: TWO if name in ("a", "args_1") else ONE for name in names}
    assert host.saved()(*case.values()).equal(ONE)
    assert host.run_class(case)[0][0].equal(ONE)


@pytest.mark.parametrize("second", ["scale", "b"])
def test_a_trace_that_passes_over_an_argument_says_so(host, second):
    host.convert(module(lambda self, a, scale=1, b=0: (a - b) * scale), row("a"), row(second))
    assert host.names() == ["a", second]
    assert [doubt.name for doubt in host.origin.doubts] == ["argument_order"] * (second == "b")


def test_a_text_gets_its_mask_and_token_types(host):
    def forward(self, input_ids, token_type_ids, position_ids=None, attention_mask=None, **more):
        return (input_ids + torch.ones(1)[token_type_ids]) * attention_mask

    host.convert(module(forward), TEXT)
    assert host.names() == ["input_ids", "token_type_ids", "attention_mask"]


class Difference(nn.Module):
    def forward(self, a, scale: float = 3.0, b: torch.Tensor | None = None):
        assert b is not None
        return (a - b) * scale


def test_a_script_is_checked_with_the_defaults_between_its_inputs(host):
    assert "scripted" in (line := host.convert(Difference(), row("b"), row("a")))
    assert "agrees with Python" in line


def test_a_script_need_not_fit_the_settings_of_a_hand_edited_handler(host):
    assert "unchecked" in host.convert(nn.Bilinear(4, 4, 1))


@pytest.mark.parametrize("layout", ["nhwc", None])
def test_a_class_that_takes_channels_last_is_converted(host, layout):
    model = module(lambda self, x: self.layer(x.permute(0, 3, 1, 2)).mean((2, 3)))
    model.layer, pixels = nn.Conv2d(3, 2, 3), torch.rand(1, 9, 7, 3)
    host.convert(model, IMAGE.model_copy(update={"layout": layout}))
    torch.testing.assert_close(host.saved()(pixels), model(pixels))


def test_a_transformer_is_saved_in_a_way_that_converts_to_onnx(host, bench, request):
    request.addfinalizer(lambda: torch.backends.mha.set_fastpath_enabled(True))
    model, x = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(), torch.randn(1, 3, 8)
    given = Input(name="data", encoding="list", type="float", shape=(1, "n", 8))
    assert "was traced" in host.convert(model, given, engine="onnxruntime")
    layer = bench.build(settings("[1, n, 8]", engine="onnxruntime"), host.path)
    torch.testing.assert_close(layer.run_ort(x)[0], model(x))


def test_the_class_answers_each_case_or_says_why_not(host):
    def forward(self, x):
        if x.max() > 1000:
            raise ValueError("too large")
        return {"sum": x.add_(1) + torch.rand(1), "more": (None, 0.5, [3])}

    host.convert(module(forward))
    first, second, third = host.run_class({"x": ONE}, {"x.1": ONE}, {"x": ONE * 1e4})
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert [output.tolist() for output in first[1:]] == [0.5, 3]
    assert third == "too large"
