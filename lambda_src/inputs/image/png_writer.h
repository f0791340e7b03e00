#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "inputs/image/decoder.h"

namespace torchcdk::image {

/// A picture that is made as it is written.
struct PixelRows {
  ImageSize size;
  int channels = 1;  ///< grey, RGB or RGBA
  /// Called for each row in turn. A pixel's channels lie together.
  std::function<void(std::int64_t, std::span<std::uint8_t>)> fill;
};

/// Takes a file's bytes as they come. It may throw.
using ByteSink = std::function<void(std::string_view)>;

/// With 16 `bits`, a level is two bytes of a row, the high one first.
void write_png(const PixelRows& picture, int bits, const ByteSink& sink);

}  // namespace torchcdk::image
