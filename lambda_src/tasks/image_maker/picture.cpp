#include "tasks/image_maker/picture.h"

#include <algorithm>
#include <cmath>

#include "core/json_text.h"
#include "core/stoppable.h"

namespace torchcdk {
namespace {

/// As in torchvision's `save_image`, so that a flat picture does not show its rounding errors.
constexpr float narrowest_own_range = 1e-5F;

Error no_picture(const std::string& field, const std::string& fault) {
  return model_error("The reply field " + json_string(field) + " is no picture: " + fault + ".");
}

}  // namespace

Planes::Planes(const std::string& field, const Tensor& output, bool channels_last,
               std::int64_t rows)
    : name(field), values(output.to(DType::f32)), is_interleaved(channels_last) {
  Shape shape = output.shape();
  const bool holds_rows = shape.size() == 3 && rows > 1 && shape.front() == rows;
  if (shape.size() == 4 && shape.front() == 1) shape.erase(shape.begin());
  if (shape.size() == 2) shape.insert(shape.begin(), 1);
  if (shape.size() == 3 && channels_last) shape = {shape[2], shape[0], shape[1]};
  if (shape.size() != 3 || holds_rows || values.size() == 0 || shape[0] == 2 || shape[0] > 4) {
    throw no_picture(name, "it has the shape " + to_string(output.shape()) +
                               ", and not [1, channels, height, width] with 1, 3 or 4 channels");
  }
  channels = shape[0];
  size = {shape[1], shape[2]};
  if (std::ranges::count_if(values.values<float>(), [](float one) { return std::isnan(one); }) >
      0) {
    throw no_picture(name, "it holds NaN");
  }
}

void Planes::read(std::int64_t channel, std::int64_t y, std::span<float> row) const {
  const float* all = values.values<float>().data();
  if (!is_interleaved) {
    std::copy_n(all + (channel * size.height + y) * size.width, size.width, row.begin());
    return;
  }
  const float* first = all + y * size.width * channels + channel;
  for (std::int64_t x = 0; x < size.width; ++x) row[x] = first[x * channels];
}

Picture::Picture(const Planes& planes, const PictureOptions& options, const Placement& at,
                 std::string_view photo_file)
    : planes_(&planes),
      bgr_(options.bgr && planes.channels > 1),
      size_(options.at_photo_size ? at.photo : planes.size),
      upper_(planes.size.width),
      range_{} {
  const auto is_infinite = [](float value) { return std::isinf(value); };
  if ((options.at_photo_size || !options.range) &&
      std::ranges::any_of(planes.values.values<float>(), is_infinite)) {
    throw no_picture(planes.name, "it holds infinity, which cannot be scaled");
  }
  if (options.at_photo_size) {
    grid_ = photos::grid_over(planes.size, at);
    lower_.resize(upper_.size());
    resized_.resize(size_.width);
  }
  if (options.cutout) {
    if (planes.channels != 1) throw no_picture(planes.name, "`cutout` needs one channel");
    photo_ = ImageDecoder{}.read(photo_file).tensor;
  }
  range_ = options.range ? *options.range : own_range();
}

image::PixelRows Picture::rows() {
  return {size_, photo_ ? 4 : static_cast<int>(planes_->channels),
          [this](std::int64_t y, std::span<std::uint8_t> row) { fill(y, row); }};
}

std::span<const float> Picture::values(std::int64_t channel, std::int64_t y) {
  keep_to_deadline(upper_.size() + resized_.size());
  planes_->read(channel, grid_ ? grid_->rows[y].before : y, upper_);
  if (!grid_) return upper_;
  planes_->read(channel, grid_->rows[y].after, lower_);
  const float down = grid_->rows[y].weight;
  std::ranges::transform(upper_, lower_, upper_.begin(), [down](float above, float below) {
    return (1 - down) * above + down * below;
  });
  std::ranges::transform(grid_->columns, resized_.begin(), [this](const photos::Between& x) {
    return (1 - x.weight) * upper_[x.before] + x.weight * upper_[x.after];
  });
  return resized_;
}

std::array<float, 2> Picture::own_range() {
  float least = INFINITY;
  float most = -INFINITY;
  for (std::int64_t channel = 0; channel < planes_->channels; ++channel) {
    for (std::int64_t y = 0; y < size_.height; ++y) {
      for (const float value : values(channel, y)) {
        least = std::min(least, value);
        most = std::max(most, value);
      }
    }
  }
  return {least, most};
}

void Picture::fill(std::int64_t y, std::span<std::uint8_t> row) {
  const std::int64_t width = size_.width;
  const std::int64_t step = std::ssize(row) / width;
  const float black = range_[0];
  const float span =
      range_[1] < black ? range_[1] - black : std::max(range_[1] - black, narrowest_own_range);
  for (std::int64_t channel = 0; channel < planes_->channels; ++channel) {
    const std::int64_t place = photo_ ? 3 : bgr_ && channel < 3 ? 2 - channel : channel;
    const float* given = values(channel, y).data();
    std::uint8_t* out = row.data() + place;
    for (std::int64_t x = 0; x < width; ++x) {
      const float level = (given[x] - black) / span * 255 + 0.5F;
      out[x * step] = static_cast<std::uint8_t>(std::min(255.0F, std::max(0.0F, level)));
    }
  }
  if (!photo_) return;
  // What cannot be seen is black, which takes no room in the file and does not leak the background.
  for (std::int64_t channel = 0; channel < 3; ++channel) {
    const std::uint8_t* colour =
        photo_->values<std::uint8_t>().data() + (channel * size_.height + y) * width;
    for (std::int64_t x = 0; x < width; ++x)
      row[x * 4 + channel] = row[x * 4 + 3] == 0 ? 0 : colour[x];
  }
}

}  // namespace torchcdk
