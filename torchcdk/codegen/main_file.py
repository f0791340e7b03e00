"""The text of main.cpp. It names the parts to link, and nothing else of the settings."""

from collections.abc import Sequence
from string import Template

from torchcdk.engines import ENGINES
from torchcdk.spec import Spec
from torchcdk.tasks import TASKS

_MAIN = Template("""\
// A Lambda function, as torchcdk wrote it. To change a step, edit it below and deploy this
// folder with TorchFunction's `handler_dir`. If it has `assets`, `torchcdk build` takes it too.
$includes
namespace {

using namespace torchcdk;

// The settings file comes as assets/plan.json, and these are the parts that it needs. Any field of
// the Spec, such as `options.fit_to_model`, may be changed before it is returned.
Spec settings() {
  Spec spec = read_plan({
$parts  });
$changes  return spec;
}
$steps
}  // namespace

int main() {
  return torchcdk::run([] { return std::make_unique<$handler; });
}
""")

_LISTING = Template("""\
// A Lambda function of several models, as torchcdk wrote it. Their settings come as
// assets/plan.json, and these are the parts that they need.
$includes
int main() {
  using namespace torchcdk;
  const Linked linked{
$parts  };
  return run([&] { return read_models(linked$store); });
}
""")

_STEPS = Template("""
// A step reads and writes a Tensor through `shape()` and `values<float>()`, and refuses a request
// with `throw Error(ErrorKind::invalid_input, "the cause")`.$advice
class Function final : public Handler {
 public:
  Function() : Handler(settings()) {}

  // Decodes the request, then reshapes, casts, divides and normalizes.
  Tensors preprocess(const Request& request) override { return Handler::preprocess(request); }

  // Runs the model. In a batch, the inputs may hold the rows of several requests.
  ModelOutputs infer(const Tensors& inputs) override { return Handler::infer(inputs); }

  // Makes the reply's fields for one request.
  Reply postprocess(const Tensors& inputs, const ModelOutputs& outputs) override {
    return Handler::postprocess(inputs, outputs);
  }
};
""")

_TORCH_ADVICE = """
// For PyTorch's own functions, include "engines/libtorch/interop.h" and convert both ways:
//   inputs[0] = from_torch(to_torch(inputs[0]).flip(-1));"""


def _decoders(specs: Sequence[Spec]) -> list[str]:
    encodings = {given.encoding for spec in specs for given in spec.inputs}
    return [kind for kind in ("audio", "image", "text") if kind in encodings]


def _tasks(specs: Sequence[Spec]) -> list[str]:
    return sorted({spec.task for spec in specs if TASKS[spec.task].cpp})


def libraries(*specs: Spec, s3_client: bool) -> list[str]:
    """The CMake targets that main.cpp needs."""
    store = ["s3"] if s3_client else []
    parts = [*_tasks(specs), specs[0].engine, *_decoders(specs), *store, "handler"]
    return [f"torchcdk_{part}" for part in parts]


def _linked(specs: Sequence[Spec]) -> dict[str, str]:
    """The templates' `includes` and `parts`."""
    engine, decoders, tasks = specs[0].engine, _decoders(specs), _tasks(specs)
    headers = [f"inputs/{kind}/decoder.h" for kind in decoders] + [f"tasks/{t}.h" for t in tasks]
    parts = {
        "engines": [f'{{"{engine}", {engine}_engine}}'],
        "decoders": [f'{{"{kind}", planned_{kind}_decoder}}' for kind in decoders],
        "tasks": [f'{{"{task}", {task}_task}}' for task in tasks],
    }
    return {
        "includes": "".join(f'#include "{header}"\n' for header in [*headers, "torchcdk.h"]),
        "parts": "".join(
            f"      .{kind} = {{{', '.join(of)}}},\n" for kind, of in parts.items() if of
        ),
    }


def listing_main_file(specs: Sequence[Spec], *, s3_client: bool) -> str:
    return _LISTING.substitute(_linked(specs), store=", s3_store" if s3_client else "")


def main_file(spec: Spec, *, s3_client: bool, editable: bool = False) -> str:
    """If `editable`, it has the three steps to edit, unless a task takes their place."""
    changes = [] if editable else ["options.stock_steps = true"]
    changes += ["store = s3_store"] if s3_client else []
    has_steps = editable and not _tasks([spec])
    advice = _TORCH_ADVICE if ENGINES[spec.engine].runs_torchscript else ""
    return _MAIN.substitute(
        _linked([spec]),
        changes="".join(f"  spec.{change};\n" for change in changes),
        steps=_STEPS.substitute(advice=advice) if has_steps else "",
        handler="Function>()" if has_steps else "Handler>(settings())",
    )
