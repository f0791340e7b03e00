#pragma once

#include <algorithm>
#include <functional>
#include <string_view>

#include "engines/onnxruntime/operators/node.h"

namespace torchcdk {

/// A node's packed weights, which are its second and third inputs.
class PackedWeights {
 public:
  explicit PackedWeights(Ort::ConstKernelInfo node);

  [[nodiscard]] kernels::Weights of(const NodeRun& run) const;

 private:
  std::size_t width_;
  std::size_t columns_;
  std::size_t groups_;
};

/// What follows a layer's sums: a bias, a residual and an activation.
class LayerEnd {
 public:
  /// The residual is the input after the bias.
  LayerEnd(Ort::ConstKernelInfo node, std::size_t bias_input);

  /// Has `layer` write the node's output, of these sizes unless the residual broadcasts it.
  void write(const NodeRun& run, const Sizes& sizes,
             const std::function<void(const kernels::Result&)>& layer) const;

 private:
  kernels::Activation activation_;
  std::size_t bias_input_;
};

/// Which of `names` a node's attribute is.
template <class Choice>
Choice choice_attribute(Ort::ConstKernelInfo node, const char* attribute,
                        std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, node.GetAttribute<std::string>(attribute));
  require(found != names.end(), "the layer was made by a newer torchcdk");
  return static_cast<Choice>(found - names.begin());
}

}  // namespace torchcdk
