// Each floating-point step here is taken in Pillow's order and precision, since the last bit of a
// weight can change a pixel.
#include "inputs/image/axis.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace torchcdk::image {
namespace {

double reach_of(Interpolation filter) {
  return filter == Interpolation::lanczos ? 3 : filter == Interpolation::bicubic ? 2 : 1;
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

double cubic(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

/// The weights of the four pixels around a place that lies `share` past the second.
std::array<float, 4> opencv_cubic(float share) {
  constexpr float bend = -0.75F;
  const auto inner = [](float x) { return ((bend + 2) * x - (bend + 3)) * x * x + 1; };
  const float x = share + 1;
  const float outer = ((bend * x - 5 * bend) * x + 8 * bend) * x - 4 * bend;
  return {outer, inner(share), inner(1 - share), 1 - outer - inner(share) - inner(1 - share)};
}

/// Pillow adds its step up pixel by pixel, and the sum's error decides the ties.
std::vector<std::int64_t> nearest_sources(double step, Range outputs, std::int64_t stored) {
  constexpr std::int64_t most_steps = 1 << 24;  // Pillow could not hold a longer image
  std::int64_t output = outputs.first > most_steps ? outputs.first : 0;
  double place = step * (static_cast<double>(output) + 0.5);
  std::vector<std::int64_t> sources;
  for (; output < outputs.end; ++output) {
    if (output >= outputs.first) {
      sources.push_back(std::min(static_cast<std::int64_t>(place), stored - 1));
    }
    place += step;
  }
  return sources;
}

}  // namespace

Axis::Axis(std::int64_t stored, Extent extent, bool reversed, Interpolation filter)
    : stored_(stored),
      resized_(extent.resized),
      reversed_(reversed),
      filter_(filter),
      outputs_(std::min(extent.resized, extent.input)),
      skipped_(std::max<std::int64_t>(-extent.offset, 0)),
      padding_(std::max<std::int64_t>(extent.offset, 0)),
      scale_(static_cast<float>(stored) / static_cast<double>(resized_)),
      stretch_(filter == Interpolation::opencv ? 1 : std::max(scale_, 1.0)),
      support_(stretch_ * reach_of(filter)) {
  if (filter == Interpolation::nearest && resizes()) {
    nearest_ = nearest_sources(scale_, {skipped_, skipped_ + outputs_}, stored);
  }
}

std::int64_t Axis::position(std::int64_t output) const { return padding_ + upright(output); }

Range Axis::sources(std::int64_t output) const {
  if (!resizes()) return mirrored({skipped_ + upright(output), skipped_ + upright(output) + 1});
  if (filter_ == Interpolation::opencv_bicubic) {
    const CubicTaps taps = cubic_taps(output);
    const auto [first, last] = std::minmax(taps.front().source, taps.back().source);
    return {first, last + 1};
  }
  if (!nearest_.empty())
    return mirrored({nearest_[upright(output)], nearest_[upright(output)] + 1});
  const double middle = centre(output);
  const auto first = static_cast<std::int64_t>(std::floor(middle - support_ + 0.5));
  const auto end = static_cast<std::int64_t>(std::floor(middle + support_ + 0.5));
  return mirrored({std::clamp<std::int64_t>(first, 0, stored_ - 1), std::min(end, stored_)});
}

Axis::Kernel Axis::kernel(std::int64_t output) const {
  Kernel kernel{.sources = sources(output), .centre = centre(output), .total = 0};
  const Range upright_sources = mirrored(kernel.sources);
  for (std::int64_t source = upright_sources.first; source < upright_sources.end; ++source) {
    kernel.total += height(kernel.centre, source);
  }
  return kernel;
}

std::int32_t Axis::weight(const Kernel& kernel, std::int64_t source) const {
  if (kernel.total == 0) return 0;
  const double share =
      height(kernel.centre, reversed_ ? stored_ - 1 - source : source) / kernel.total;
  return static_cast<std::int32_t>(std::copysign(0.5, share) + share * (1U << weight_bits));
}

Axis::CubicTaps Axis::cubic_taps(std::int64_t output) const {
  const auto mirror = [&](std::int64_t source) { return mirrored({source, source + 1}).first; };
  const std::int64_t index = skipped_ + upright(output);
  if (!resizes()) {
    const std::int64_t own = mirror(index);
    return {{{own, cubic_unit}, {own, 0}, {own, 0}, {own, 0}}};
  }
  const double step = 1 / (static_cast<double>(resized_) / static_cast<double>(stored_));
  const auto place = static_cast<float>((static_cast<double>(index) + 0.5) * step - 0.5);
  const float before = std::floor(place);
  std::int64_t source = static_cast<std::int64_t>(before) - 1;
  CubicTaps taps{};
  std::ranges::transform(opencv_cubic(place - before), taps.begin(), [&](float weight) {
    return Tap{mirror(std::clamp<std::int64_t>(source++, 0, stored_ - 1)),
               static_cast<std::int32_t>(std::lrint(weight * cubic_unit))};
  });
  return taps;
}

std::int64_t Axis::upright(std::int64_t output) const {
  return reversed_ ? outputs_ - 1 - output : output;
}

double Axis::centre(std::int64_t output) const {
  return (static_cast<double>(skipped_ + upright(output)) + 0.5) * scale_;
}

double Axis::height(double centre, std::int64_t upright_source) const {
  const double distance = (static_cast<double>(upright_source) - centre + 0.5) * (1.0 / stretch_);
  switch (filter_) {
    case Interpolation::bicubic:
      return cubic(std::abs(distance));
    case Interpolation::lanczos:
      return -3 <= distance && distance < 3 ? sinc(distance) * sinc(distance / 3) : 0;
    case Interpolation::nearest:
      return 1;
    default:
      return std::max(0.0, 1.0 - std::abs(distance));
  }
}

Range Axis::mirrored(Range sources) const {
  return reversed_ ? Range{stored_ - sources.end, stored_ - sources.first} : sources;
}

}  // namespace torchcdk::image
