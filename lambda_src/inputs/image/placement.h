#pragma once

#include "inputs/image/decoder.h"

namespace torchcdk::image {

/// The sizes and offsets that the options give an upright photo.
Placement place(ImageSize photo, const ImageOptions& options);

}  // namespace torchcdk::image
