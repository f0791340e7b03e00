#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "inputs/image/decoder.h"

namespace torchcdk::image {

/// Weights are fixed-point numbers with as many bits after the point as Pillow's have.
inline constexpr unsigned weight_bits = 22;
/// What the weights of OpenCV's bicubic filter add up to.
inline constexpr std::int32_t cubic_unit = 2048;

/// The indices from `first` up to, but not including, `end`.
struct Range {
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - first; }
  [[nodiscard]] bool contains(std::int64_t index) const { return first <= index && index < end; }
};

/// The resize and centre crop along one axis. Sources and outputs are both counted in the order
/// of the file, which is the upright order backwards if the axis is reversed. Only the outputs
/// that the crop keeps are counted.
class Axis {
 public:
  /// The weights that makes one output.
  struct Kernel {
    Range sources;
    double centre;
    double total;
  };

  struct Tap {
    std::int64_t source;
    std::int32_t weight;
  };
  using CubicTaps = std::array<Tap, 4>;

  /// One axis of a Placement.
  struct Extent {
    std::int64_t resized;
    std::int64_t input;
    std::int64_t offset;
  };

  Axis(std::int64_t stored, Extent extent, bool reversed, Interpolation filter);

  [[nodiscard]] bool resizes() const { return stored_ != resized_; }
  [[nodiscard]] std::int64_t outputs() const { return outputs_; }
  /// Where an output lies in the upright, cropped image.
  [[nodiscard]] std::int64_t position(std::int64_t output) const;
  /// The sources of one output.
  [[nodiscard]] Range sources(std::int64_t output) const;
  /// The sources of all outputs.
  [[nodiscard]] Range window() const { return {sources(0).first, sources(outputs_ - 1).end}; }

  [[nodiscard]] Kernel kernel(std::int64_t output) const;
  [[nodiscard]] std::int32_t weight(const Kernel& kernel, std::int64_t source) const;
  /// In place of those two, for `opencv_bicubic`. Past the edge, the last pixel is repeated.
  [[nodiscard]] CubicTaps cubic_taps(std::int64_t output) const;

 private:
  [[nodiscard]] std::int64_t upright(std::int64_t output) const;
  [[nodiscard]] double centre(std::int64_t output) const;
  [[nodiscard]] double height(double centre, std::int64_t upright_source) const;
  [[nodiscard]] Range mirrored(Range sources) const;

  std::int64_t stored_;
  std::int64_t resized_;
  bool reversed_;
  Interpolation filter_;
  std::int64_t outputs_;
  std::int64_t skipped_;  ///< resized pixels before the crop
  std::int64_t padding_;  ///< pixels before the image, when it is smaller than the crop
  double scale_;
  double stretch_;  ///< of the filter, which smooths an image as it reduces it
  double support_;
  std::vector<std::int64_t> nearest_;  ///< with that filter, the source of each upright output
};

}  // namespace torchcdk::image
