#pragma once

#include <string_view>

#include "inputs/image/decoder.h"

// One reader for each file format. Each feeds a Resampler, and goes through the file to its end
// even where the crop needs no more, so that damage anywhere is an error. Alpha is dropped.
namespace torchcdk::image {

DecodedImage read_jpeg(std::string_view file, const ImageOptions& options);
DecodedImage read_png(std::string_view file, const ImageOptions& options);
DecodedImage read_webp(std::string_view file, const ImageOptions& options);
DecodedImage read_gif(std::string_view file, const ImageOptions& options);
DecodedImage read_bmp(std::string_view file, const ImageOptions& options);

}  // namespace torchcdk::image
