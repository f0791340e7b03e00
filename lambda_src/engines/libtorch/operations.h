#pragma once

#include <ATen/core/Tensor.h>

#include "engines/engine.h"

namespace torchcdk {

/// Calls one operator through ATen's dispatcher. An in-place operator works on a copy.
at::Tensor call_operation(const Operation& operation, const at::Tensor& tensor);

}  // namespace torchcdk
