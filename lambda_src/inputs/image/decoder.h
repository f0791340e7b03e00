#pragma once

#include <cstdint>
#include <variant>

#include "inputs/input.h"

namespace torchcdk {

struct ImageSize {
  std::int64_t height = 0;
  std::int64_t width = 0;
};

struct ImageOptions {
  std::variant<std::monostate, std::int64_t, ImageSize> resize;  ///< none, the short side, or both
  std::optional<ImageSize> crop;                                 ///< about the centre
  int channels = 3;                                              ///< 1 or 3
  bool draft = false;  ///< decode a JPEG at a fraction of its size, if that still covers `resize`
};

/// Gives one uint8 tensor [1, C, H, W], with the pixels that Pillow and torchvision would give.
Decoder image_decoder(const ImageOptions& options);

}  // namespace torchcdk
