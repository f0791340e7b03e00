#pragma once

#include "inputs/input.h"

namespace torchcdk {

/// Adds zeros below and to the right of an image `[1, C, H, W]`, if the input has a `pad`.
/// Throws `invalid_input` if it is larger than that.
Tensor pad_image(const Tensor& image, const Input& input);

}  // namespace torchcdk
