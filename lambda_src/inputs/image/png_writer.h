#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "inputs/image/decoder.h"

namespace torchcdk::image {

/// A greyscale PNG file of 8 or 16 bits. `fill` is called for each row in turn.
std::string grey_png(ImageSize size, int bits,
                     const std::function<void(std::int64_t, std::span<std::uint16_t>)>& fill);

}  // namespace torchcdk::image
