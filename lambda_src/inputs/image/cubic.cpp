#include "inputs/image/cubic.h"

#include <algorithm>

#include "inputs/image/refusals.h"

namespace torchcdk::image {

CubicResize::CubicResize(const Axis& x, const Axis& y) : y_(y), next_source_(y.window().first) {
  require_memory(x.outputs() * std::int64_t{sizeof(Axis::CubicTaps) + 4 * sizeof(Sums)});
  const std::int64_t first = x.window().first;
  columns_.reserve(x.outputs());
  for (std::int64_t output = 0; output < x.outputs(); ++output) {
    for (auto& tap : columns_.emplace_back(x.cubic_taps(output))) tap.source -= first;
  }
  latest_.fill(std::vector<Sums>(columns_.size()));
  out_.resize(columns_.size());
}

void CubicResize::push(std::span<const Pixel> row) {
  const std::int64_t source = next_source_++;
  if (next_output_ == y_.outputs() || source < y_.sources(next_output_).first) return;
  std::ranges::transform(columns_, latest_.at(source % 4).begin(), [&](const auto& taps) {
    Sums sums{};
    for (const auto [column, weight] : taps) {
      sums[0] += row[column].red * weight;
      sums[1] += row[column].green * weight;
      sums[2] += row[column].blue * weight;
    }
    return sums;
  });
}

std::span<const Pixel> CubicResize::pop() {
  if (next_output_ == y_.outputs() || y_.sources(next_output_).end > next_source_) return {};
  constexpr std::int64_t whole = std::int64_t{cubic_unit} * cubic_unit;
  const auto taps = y_.cubic_taps(next_output_++);
  for (std::size_t x = 0; x < out_.size(); ++x) {
    const auto level = [&](std::size_t channel) {
      std::int64_t sum = whole / 2;
      for (const auto [source, weight] : taps) {
        sum += std::int64_t{latest_[source % 4][x][channel]} * weight;
      }
      return static_cast<std::uint8_t>(std::clamp<std::int64_t>(sum / whole, 0, 255));
    };
    out_[x] = {level(0), level(1), level(2)};
  }
  return out_;
}

}  // namespace torchcdk::image
