#pragma once

#include "core/tensor.h"

// What stands for an input that is left to the model's own default. No request gives this shape.
// torchcdk/reference/tensors.py has the same.
namespace torchcdk {

inline Shape absent_shape() { return {0, 1, 0, 1, 0, 1, 0, 1, 0}; }

inline Tensor absent_tensor() { return {DType::boolean, absent_shape()}; }

inline bool is_absent(const Tensor& tensor) {
  return tensor.size() == 0 && tensor.shape() == absent_shape();
}

}  // namespace torchcdk
