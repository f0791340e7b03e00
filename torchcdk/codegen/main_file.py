"""The text of main.cpp."""

from string import Template

from torchcdk.codegen.declaration import declaration
from torchcdk.codegen.literals import Braces, expression
from torchcdk.engines import ENGINES
from torchcdk.settings import Spec
from torchcdk.tasks import TASKS

_MAIN = Template("""\
// A Lambda function, as torchcdk wrote it from a settings file. To change a step, edit it below
// and build this folder with `torchcdk build`, or deploy it with TorchFunction's `handler_dir`.
$includes
namespace {

using namespace torchcdk;

Spec settings() {
  return $spec;
}

$rest""")

_STEPS = Template("""\
$advice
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

}  // namespace

int main() {
  return torchcdk::run([] { return std::make_unique<Function>(); });
}
""")

_TASK = Template("""\
}  // namespace

int main() {
  return torchcdk::run([] {
    return std::make_unique<Handler>(settings(), $task);
  });
}
""")

_ADVICE = """\
// A step reads and writes a Tensor through `shape()` and `values<float>()`, and refuses a request
// with `throw Error(ErrorKind::invalid_input, "the cause")`."""
_TORCH_ADVICE = """
// For PyTorch's own functions, include "engines/libtorch/interop.h" and convert both ways:
//   inputs[0] = from_torch(to_torch(inputs[0]).flip(-1));"""


def _decoders(spec: Spec) -> list[str]:
    encodings = {given.encoding for given in spec.inputs}
    return [kind for kind in ("image", "text") if kind in encodings]


def libraries(spec: Spec, *, s3_client: bool) -> list[str]:
    """The CMake targets that main.cpp needs."""
    own = [spec.task] if TASKS[spec.task].cpp else []
    parts = [*own, spec.engine, *_decoders(spec), *(["s3"] if s3_client else []), "handler"]
    return [f"torchcdk_{part}" for part in parts]


def main_file(spec: Spec, *, s3_client: bool, editable: bool = False) -> str:
    headers = [f"inputs/{kind}/decoder.h" for kind in _decoders(spec)]
    if options := TASKS[spec.task].cpp:
        headers.append(f"tasks/{spec.task}.h")
        given = expression(Braces("", values), "  ") if (values := options(spec)) else ""
        rest = _TASK.substitute(task=f"{spec.task}_task({given})")
    else:
        has_torch = ENGINES[spec.engine].runs_torchscript
        rest = _STEPS.substitute(advice=_ADVICE + (_TORCH_ADVICE if has_torch else ""))
    includes = "".join(f'#include "{header}"\n' for header in [*headers, "torchcdk.h"])
    fields = expression(
        declaration(spec, s3_client=s3_client, editable=editable), "  ", len("  return ")
    )
    if "std::numeric_limits" in fields:
        includes = f"#include <limits>\n\n{includes}"
    return _MAIN.substitute(includes=includes, spec=fields, rest=rest)
