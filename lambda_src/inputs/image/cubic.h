#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "inputs/image/axis.h"
#include "inputs/image/pixels.h"

namespace torchcdk::image {

/// OpenCV's bicubic resize. It neither rounds nor clips between its two passes, as Pillow does,
/// so they cannot be run one after the other on pixels.
class CubicResize {
 public:
  CubicResize(const Axis& x, const Axis& y);

  /// As `VerticalPass` has them, but each row is the window of `x`.
  void push(std::span<const Pixel> row);
  std::span<const Pixel> pop();

 private:
  using Sums = std::array<std::int32_t, 3>;

  Axis y_;
  std::vector<Axis::CubicTaps> columns_;
  std::array<std::vector<Sums>, 4> latest_;  ///< rows, already resized along `x`
  std::int64_t next_source_;
  std::int64_t next_output_ = 0;
  std::vector<Pixel> out_;
};

}  // namespace torchcdk::image
