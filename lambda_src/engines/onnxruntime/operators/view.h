#pragma once

#include <algorithm>
#include <span>

#include "engines/onnxruntime/operators/node.h"

namespace torchcdk {

/// A dense tensor, seen with its axes in another order or broadcast. An axis of one has stride 0.
struct TensorView {
  Sizes sizes;
  std::vector<std::size_t> strides;

  /// `order` is that of a Transpose, or empty for none.
  explicit TensorView(const Sizes& dense, const Sizes& order = {}) {
    require(order.empty() || order.size() == dense.size(), "a tensor has the wrong number of axes");
    for (std::size_t place = 0; place < dense.size(); ++place) {
      const auto axis = order.empty() ? place : static_cast<std::size_t>(order[place]);
      sizes.push_back(dense[axis]);
      strides.push_back(dense[axis] == 1 ? 0 : count_of(std::span(dense).subspan(axis + 1)));
    }
  }

  /// Takes the last axis off, and gives its size and stride. A scalar has such axes of one.
  std::pair<std::size_t, std::size_t> pop() {
    if (sizes.empty()) return {1, 0};
    const std::pair<std::size_t, std::size_t> last{sizes.back(), strides.back()};
    sizes.pop_back();
    strides.pop_back();
    return last;
  }

  /// Where the element lies that is at `index` once this is broadcast to `whole`.
  [[nodiscard]] std::size_t offset(std::size_t index, const Sizes& whole) const {
    std::size_t found = 0;
    for (std::size_t back = 1; back <= strides.size(); ++back) {
      const auto size = static_cast<std::size_t>(whole[whole.size() - back]);
      found += index % size * strides[strides.size() - back];
      index /= size;
    }
    return found;
  }
};

inline Sizes broadcast(Sizes one, Sizes other) {
  if (one.size() < other.size()) std::swap(one, other);
  auto size = one.rbegin();
  for (auto given = other.rbegin(); given != other.rend(); ++given, ++size) {
    require(*size == *given || *size == 1 || *given == 1, "two tensors' sizes cannot be broadcast");
    if (*size == 1) *size = *given;
  }
  return one;
}

}  // namespace torchcdk
