#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inputs/image/axis.h"
#include "inputs/image/pixels.h"
#include "inputs/image/weighted_sums.h"

namespace torchcdk::image {

/// Resizes each row by itself.
class HorizontalPass {
 public:
  explicit HorizontalPass(const Axis& axis);

  /// Takes the axis's window of a row. The result lasts until the next call.
  std::span<const Pixel> apply(std::span<const Pixel> row);

 private:
  Taps taps_;
  std::vector<Pixel> out_;
};

/// Blends rows as they arrive, keeping only the sums of the outputs that are under way.
class VerticalPass {
 public:
  VerticalPass(const Axis& axis, std::int64_t width);

  /// Takes the next row of the axis's window. Call `pop` until it is empty before the next.
  void push(std::span<const Pixel> row);
  /// The next finished row, which lasts until the next call, or an empty span.
  std::span<const Pixel> pop();

 private:
  struct Blend {
    Axis::Kernel kernel;
    std::vector<std::int32_t> sums;
  };

  Blend& blend_of(std::int64_t output);

  Axis axis_;
  std::int64_t next_source_;
  Range under_way_;
  std::vector<Blend> ring_;
  std::vector<Pixel> out_;
  std::span<const Pixel> unchanged_;  ///< the pushed row, on an axis that is only cropped
};

/// One after the other, in either order.
class TwoPasses {
 public:
  TwoPasses(const Axis& x, const Axis& y, bool horizontal_first);

  /// As `VerticalPass` has them, but each row is the window of `x`.
  void push(std::span<const Pixel> row);
  std::span<const Pixel> pop();

 private:
  bool horizontal_first_;
  HorizontalPass horizontal_;
  VerticalPass vertical_;
};

}  // namespace torchcdk::image
