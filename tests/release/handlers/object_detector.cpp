// A Lambda function, as torchcdk wrote it from a settings file. To change a step, edit it below
// and build this folder with `torchcdk build`, or deploy it with TorchFunction's `handler_dir`.
#include "inputs/image/decoder.h"
#include "tasks/object_detector.h"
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
              .shape = {1, 3, 32, 40},
              .decoder = image_decoder({.resize = ImageSize{32, 40}}),
              .cast = DType::f32,
              .divide = 255.0,
              .means = {0.5},
              .stddevs = {0.25},
          },
      },
      .outputs = {
          Output{.name = "detections", .form = Form::flat, .activation = ScoreActivation::sigmoid},
      },
      .labels = optional_asset("labels.json"),
  };
}

}  // namespace

int main() {
  return torchcdk::run([] {
    return std::make_unique<Handler>(settings(), object_detector_task({.threshold = 0.6}));
  });
}
