#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inputs/image/png_writer.h"
#include "tasks/image_maker.h"
#include "tasks/photos.h"

namespace torchcdk {

/// A model's output, as the channels of one picture.
struct Planes {
  /// Throws `model_error` if it is none, or holds NaN. With several `rows` in the model's input, a
  /// first axis as long is not taken for the channels.
  Planes(const std::string& field, const Tensor& output, bool channels_last, std::int64_t rows);

  /// Copies one row of one channel.
  void read(std::int64_t channel, std::int64_t y, std::span<float> row) const;

  std::string name;
  Tensor values;
  bool is_interleaved;
  std::int64_t channels = 1;
  ImageSize size;
};

/// Turns planes into pixels a row at a time, so that no copy of the whole is made.
class Picture {
 public:
  /// `at` and `photo_file` are read only if the options need them.
  Picture(const Planes& planes, const PictureOptions& options, const Placement& at,
          std::string_view photo_file);

  /// They view this object.
  [[nodiscard]] image::PixelRows rows();

 private:
  /// One row of one channel, at the picture's size. It lasts until the next call.
  std::span<const float> values(std::int64_t channel, std::int64_t y);
  std::array<float, 2> own_range();
  void fill(std::int64_t y, std::span<std::uint8_t> row);

  const Planes* planes_;
  bool bgr_;
  ImageSize size_;
  std::optional<photos::Grid> grid_;
  std::optional<Tensor> photo_;  ///< of a cutout
  std::vector<float> upper_;
  std::vector<float> lower_;
  std::vector<float> resized_;
  std::array<float, 2> range_;
};

}  // namespace torchcdk
