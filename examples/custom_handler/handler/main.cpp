// An image classifier with all three steps changed, starting from `torchcdk template --custom`.
#include "engines/libtorch/interop.h"
#include "inputs/image/decoder.h"
#include "torchcdk.h"

namespace {

using namespace torchcdk;

Spec settings() {
  return read_plan({
      .engines = {{"libtorch", libtorch_engine}},
      .decoders = {{"image", planned_image_decoder}},
  });
}

constexpr float least_probability = 0.6F;

class Function final : public Handler {
 public:
  Function() : Handler(settings()) {}

  // A picture of one colour is a covered lens, and any label for it would mislead.
  Tensors preprocess(const Request& request) override {
    Tensors inputs = Handler::preprocess(request);
    const at::Tensor pixels = to_torch(inputs[0]).flatten(2);
    if (pixels.amax(2).equal(pixels.amin(2))) {
      throw Error(ErrorKind::invalid_input, "The picture is blank.");
    }
    return inputs;
  }

  // Averages the scores of the picture and of its mirror image.
  ModelOutputs infer(const Tensors& inputs) override {
    ModelOutputs outputs = Handler::infer(inputs);
    const ModelOutputs mirrored = Handler::infer({from_torch(to_torch(inputs[0]).flip(-1))});
    Tensor& scores = outputs[0].tensor;
    scores = from_torch(to_torch(scores).add(to_torch(mirrored[0].tensor)).div(2));
    return outputs;
  }

  // Adds a verdict to the classes.
  Reply postprocess(const Tensors& inputs, const ModelOutputs& outputs) override {
    Reply reply = Handler::postprocess(inputs, outputs);
    const ScoredClass best = std::get<Classes>(reply[0].value).front();
    reply.push_back({"verdict", best.probability >= least_probability ? best.label : "unsure"});
    return reply;
  }
};

}  // namespace

int main() {
  return torchcdk::run([] { return std::make_unique<Function>(); });
}
