#pragma once

#include "inputs/image/png_writer.h"

namespace torchcdk::image {

/// JPEG has no alpha, so a picture of four channels is laid over white.
void write_jpeg(const PixelRows& picture, const ByteSink& sink);

}  // namespace torchcdk::image
