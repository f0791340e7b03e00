// A Lambda function, as torchcdk wrote it from a settings file. To change a step, edit it below
// and build this folder with `torchcdk build`, or deploy it with TorchFunction's `handler_dir`.
#include "inputs/image/decoder.h"
#include "tasks/image_embedder.h"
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
              .encoding = Encoding::image,
              .type = DType::u8,
              .shape = {1, 3, 20, 20},
              .decoder = image_decoder({.resize = 20, .crop = ImageSize{20, 20}}),
              .cast = DType::f32,
              .divide = 255.0,
              .means = {0.485, 0.456, 0.406},
              .stddevs = {0.229, 0.224, 0.225},
          },
      },
      .outputs = {Output{.name = "embedding", .form = Form::embedding, .pooling = Pooling::mean}},
      .labels = optional_asset("labels.json"),
  };
}

}  // namespace

int main() {
  return torchcdk::run([] {
    return std::make_unique<Handler>(settings(), image_embedder_task());
  });
}
