// A Lambda function, as torchcdk wrote it from a settings file. To change a step, edit it below
// and build this folder with `torchcdk build`, or deploy it with TorchFunction's `handler_dir`.
#include "inputs/text/decoder.h"
#include "torchcdk.h"

namespace {

using namespace torchcdk;

Spec settings() {
  return {
      .model = "/opt/model.ptc",
      .engine = onnxruntime_engine,
      .options = {.fit_to_model = true},
      .inputs = {
          Input{
              .name = "data",
              .encoding = Encoding::text,
              .type = DType::i64,
              .shape = {1, -1},
              .decoder = text_decoder(asset_path("tokenizer.bin"), token_limit("/opt/model.ptc", 512)),
              .prompt = "a ",
              .most_tokens = 512,
          },
      },
      .outputs = {Output{.name = "embedding", .form = Form::embedding, .pooling = Pooling::mean}},
      .labels = optional_asset("labels.json"),
  };
}

// A step reads and writes a Tensor through `shape()` and `values<float>()`, and refuses a request
// with `throw Error(ErrorKind::invalid_input, "the cause")`.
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
