#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "core/setting.h"
#include "inputs/input.h"

namespace torchcdk {

struct ImageSize {
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// Pillow's filters. OpenCV's bilinear and bicubic ones have no antialiasing.
enum class Interpolation : std::uint8_t {
  bilinear,
  bicubic,
  lanczos,
  nearest,
  opencv,
  opencv_bicubic
};

/// Whose arithmetic places a crop and applies `max_size`.
enum class SizeRounding : std::uint8_t { torchvision, transformers };

struct ImageOptions {
  std::variant<std::monostate, std::int64_t, ImageSize> resize;  ///< none, the short side, or both
  std::optional<ImageSize> crop;                                 ///< about the centre
  int channels = 3;                                              ///< 1 or 3
  bool draft = false;  ///< decode a JPEG at a fraction of its size, if that still covers `resize`
  Interpolation interpolation = Interpolation::bilinear;
  std::optional<std::int64_t> max_size;  ///< of the long side
  std::int64_t size_divisor = 1;         ///< the resized sides are rounded down to its multiples
  std::optional<ImageSize> letterbox;    ///< in place of `resize` and `crop`
  bool bgr = false;
  SizeRounding rounding = SizeRounding::torchvision;
  std::optional<ImageSize> fit_inside;  ///< in place of `resize`
  /// The size that the tensor will be padded to, if the model's outputs span all of that.
  std::optional<ImageSize> frame;
};

/// Where the upright photo lies in the model's input.
struct Placement {
  ImageSize photo;
  ImageSize resized;
  ImageSize input;
  /// Of the resized photo's corner. They are negative where it is cropped.
  std::int64_t top = 0;
  std::int64_t left = 0;
};

struct DecodedImage {
  Tensor tensor;  ///< uint8 [1, C, H, W]
  Placement placement;
};

/// Gives the pixels that Pillow and torchvision would give.
struct ImageDecoder {
  ImageOptions options;

  [[nodiscard]] DecodedImage read(std::string_view file) const;
  Tensors operator()(std::string_view file) const { return {read(file).tensor}; }
};

inline Decoder image_decoder(const ImageOptions& options) { return ImageDecoder{options}; }

/// The same, with the options of a plan.
Decoder planned_image_decoder(const Setting& options, std::size_t most_tokens);

}  // namespace torchcdk
