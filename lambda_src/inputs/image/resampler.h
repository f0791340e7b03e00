#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "core/tensor.h"
#include "inputs/image/axis.h"
#include "inputs/image/cubic.h"
#include "inputs/image/decoder.h"
#include "inputs/image/orientation.h"
#include "inputs/image/passes.h"
#include "inputs/image/pixels.h"

namespace torchcdk::image {

/// Turns the rows of a file, as they are decoded, into the upright, resized and cropped tensor.
/// It works along the file's own axes and asks only for the pixels under the crop, so the whole
/// image is never held, turned or resized.
class Resampler {
 public:
  /// Throws `too_large`, before taking the memory, if the image or the tensor is past its limit.
  Resampler(ImageSize stored, Orientation orientation, const ImageOptions& options);

  /// The part of the stored image that is needed.
  [[nodiscard]] Range rows() const { return y_.window(); }
  [[nodiscard]] Range columns() const { return x_.window(); }
  /// A buffer for the `columns` of one row.
  [[nodiscard]] std::vector<Pixel> make_row() const;

  /// Takes the `columns` of each of the `rows` in turn, and may overwrite them.
  void push(std::span<Pixel> row);

  [[nodiscard]] DecodedImage image() const { return {tensor_, placement_}; }

 private:
  void store(std::span<const Pixel> row);

  bool transpose_;
  bool bgr_;
  Placement placement_;
  Tensor tensor_;
  Axis x_;
  Axis y_;
  std::variant<TwoPasses, CubicResize> resize_;
  std::int64_t stored_rows_ = 0;
};

}  // namespace torchcdk::image
