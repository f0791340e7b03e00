// A Lambda function, as torchcdk wrote it from a settings file. To change a step, edit it below
// and build this folder with `torchcdk build`, or deploy it with TorchFunction's `handler_dir`.
#include "inputs/text/decoder.h"
#include "tasks/text_classifier.h"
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
              .decoder = text_decoder(asset_path("tokenizer.bin"), token_limit("/opt/model.ptc", 8)),
              .most_tokens = 8,
          },
      },
      .outputs = {Output{.name = "classes", .form = Form::classes, .top_k = 5}},
      .labels = optional_asset("labels.json"),
  };
}

}  // namespace

int main() {
  return torchcdk::run([] {
    return std::make_unique<Handler>(settings(), text_classifier_task());
  });
}
