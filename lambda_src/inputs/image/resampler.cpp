#include "inputs/image/resampler.h"

#include <algorithm>

#include "core/stoppable.h"
#include "inputs/image/placement.h"
#include "inputs/image/refusals.h"

namespace torchcdk::image {
namespace {

/// What YOLO was trained with.
constexpr std::byte letterbox_grey{114};

Placement checked_placement(ImageSize stored, bool transpose, const ImageOptions& options) {
  require_pixels(stored);
  return place(transpose ? ImageSize{stored.width, stored.height} : stored, options);
}

Axis::Extent extent_of(const Placement& at, bool is_width) {
  return is_width ? Axis::Extent{at.resized.width, at.input.width, at.left}
                  : Axis::Extent{at.resized.height, at.input.height, at.top};
}

/// Pixels are rounded between the two passes, so the order shows in the result. Pillow resizes
/// the width first, unless the height loses more than twice as many pixels.
bool resizes_width_first(const Placement& at, Interpolation filter) {
  if (filter == Interpolation::opencv) return true;
  const std::int64_t lost_rows = at.photo.height - at.resized.height;
  return lost_rows <= 0 || lost_rows <= 2 * (at.photo.width - at.resized.width);
}

}  // namespace

Resampler::Resampler(ImageSize stored, Orientation orientation, const ImageOptions& options)
    : transpose_(orientation.transpose),
      bgr_(options.bgr),
      placement_(checked_placement(stored, transpose_, options)),
      tensor_(DType::u8, {1, options.channels, placement_.input.height, placement_.input.width}),
      x_(stored.width, extent_of(placement_, !transpose_), orientation.reverse_x,
         options.interpolation),
      y_(stored.height, extent_of(placement_, transpose_), orientation.reverse_y,
         options.interpolation),
      resize_(
          options.interpolation == Interpolation::opencv_bicubic
              ? decltype(resize_)(CubicResize(x_, y_))
              : TwoPasses(x_, y_,
                          resizes_width_first(placement_, options.interpolation) != transpose_)) {
  if (x_.outputs() * y_.outputs() < placement_.input.height * placement_.input.width) {
    std::ranges::fill(tensor_.bytes(), options.letterbox ? letterbox_grey : std::byte{0});
  }
}

std::vector<Pixel> Resampler::make_row() const {
  require_memory(columns().size() * std::int64_t{sizeof(Pixel)});
  return std::vector<Pixel>(columns().size());
}

void Resampler::push(std::span<Pixel> row) {
  keep_to_deadline(row.size_bytes());
  if (tensor_.shape()[1] == 1) rgb_to_luma(row);
  const auto feed = [&](auto& resize) {
    resize.push(row);
    for (auto made = resize.pop(); !made.empty(); made = resize.pop()) store(made);
  };
  std::visit(feed, resize_);
}

void Resampler::store(std::span<const Pixel> row) {
  const Shape& shape = tensor_.shape();
  const std::int64_t x_stride = transpose_ ? shape[3] : 1;
  const std::int64_t y_stride = transpose_ ? 1 : shape[3];
  const std::int64_t start = x_.position(0) * x_stride + y_.position(stored_rows_++) * y_stride;
  const std::int64_t step = (x_.position(1) - x_.position(0)) * x_stride;
  const std::int64_t width = std::ssize(row);
  for (std::int64_t channel = 0; channel < shape[1]; ++channel) {
    const std::uint8_t* from = bytes_of(row.data()) + (bgr_ ? shape[1] - 1 - channel : channel);
    std::uint8_t* to = &tensor_.values<std::uint8_t>()[channel * shape[2] * shape[3] + start];
    for (std::int64_t x = 0; x < width; ++x) to[x * step] = from[x * sizeof(Pixel)];
  }
}

}  // namespace torchcdk::image
