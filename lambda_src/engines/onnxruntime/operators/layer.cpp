#include "engines/onnxruntime/operators/layer.h"

#include "engines/onnxruntime/operators/view.h"

namespace torchcdk {

PackedWeights::PackedWeights(Ort::ConstKernelInfo node)
    : width_(size_attribute(node, "width")),
      columns_(size_attribute(node, "columns")),
      groups_(size_attribute(node, "groups")) {}

kernels::Weights PackedWeights::of(const NodeRun& run) const {
  const auto values = run.input(1);
  const auto steps = run.input(2);
  const kernels::Weights weights{
      .values = values.data,
      .is_bytes = values.is_bytes,
      .steps = steps.floats(),
      .segments = {width_, 2 * static_cast<std::size_t>(values.sizes.at(3))},
      .columns = columns_,
      .groups = groups_,
      .taps = static_cast<std::size_t>(values.sizes[1])};
  const std::size_t length = weights.segments.length;
  require(length > 0 && length % 8 == 0 && length <= kernels::longest_segment &&
              count_of(values.sizes) == weights.panels() * weights.depth() * kernels::panel_width &&
              count_of(values.sizes) == count_of(steps.sizes) * length,
          "the weights are not packed for this layer");
  return weights;
}

LayerEnd::LayerEnd(Ort::ConstKernelInfo node, std::size_t bias_input)
    : activation_{choice_attribute<kernels::Activation::Kind>(
                      node, "activation",
                      {"none", "clip", "leaky", "gelu", "gelu_tanh", "swish", "hardswish"}),
                  node.GetAttribute<float>("alpha"), node.GetAttribute<float>("beta")},
      bias_input_(bias_input) {}

void LayerEnd::write(const NodeRun& run, const Sizes& sizes,
                     const std::function<void(const kernels::Result&)>& layer) const {
  const float* bias = run.input(bias_input_).floats();
  const auto residual = run.input(bias_input_ + 1);
  if (!residual.is_given || residual.sizes == sizes) {
    return layer({run.output(0, sizes), bias, residual.floats(), activation_});
  }

  // The build cannot always know that two sizes are equal.
  Sizes whole = broadcast(sizes, residual.sizes);
  float* const result = run.output(0, whole);
  const std::size_t count = count_of(whole);
  if (count == 0) return;
  std::vector<float> smaller(count == count_of(sizes) ? 0 : count_of(sizes));
  float* const sums = smaller.empty() ? result : smaller.data();
  layer({sums, bias, nullptr, {}});
  TensorView own(sizes);
  TensorView other(residual.sizes);
  const std::size_t own_step = own.pop().second;
  const std::size_t other_step = other.pop().second;
  const auto width = static_cast<std::size_t>(whole.back());
  whole.pop_back();
  for (std::size_t row = 0; row < count / width; ++row) {
    const float* left = sums + own.offset(row, whole);
    const float* right = residual.floats() + other.offset(row, whole);
    for (std::size_t at = 0; at < width; ++at) {
      result[row * width + at] = left[at * own_step] + right[at * other_step];
    }
  }
  kernels::for_this_cpu().activate(activation_, result, count);
}

}  // namespace torchcdk
