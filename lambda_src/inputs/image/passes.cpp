#include "inputs/image/passes.h"

#include <algorithm>
#include <utility>

#include "inputs/image/refusals.h"

namespace torchcdk::image {
namespace {

/// Pads every kernel with zeros to one length, an even one if the row allows, for `apply_taps`.
Taps taps_of(const Axis& axis) {
  const Range window = axis.window();
  std::int64_t count = 0;
  for (std::int64_t output = 0; output < axis.outputs(); ++output) {
    count = std::max(count, axis.sources(output).size());
  }
  count = std::min(count + count % 2, window.size());
  require_memory(axis.outputs() * (count + 2) * std::int64_t{sizeof(std::uint32_t)});

  Taps taps{.count = static_cast<std::size_t>(count)};
  taps.starts.reserve(axis.outputs());
  taps.weights.reserve(axis.outputs() * count);
  for (std::int64_t output = 0; output < axis.outputs(); ++output) {
    const Axis::Kernel kernel = axis.kernel(output);
    const std::int64_t start = std::min(kernel.sources.first, window.end - count);
    taps.starts.push_back(static_cast<std::uint32_t>(start - window.first));
    for (std::int64_t source = start; source < start + count; ++source) {
      taps.weights.push_back(kernel.sources.contains(source) ? axis.weight(kernel, source) : 0);
    }
  }
  return taps;
}

/// The most outputs that share one source.
std::int64_t greatest_overlap(const Axis& axis) {
  std::int64_t most = 0;
  for (std::int64_t oldest = 0, newest = 0; newest < axis.outputs(); ++newest) {
    while (axis.sources(oldest).end <= axis.sources(newest).first) ++oldest;
    most = std::max(most, newest - oldest + 1);
  }
  return most;
}

}  // namespace

HorizontalPass::HorizontalPass(const Axis& axis) {
  if (!axis.resizes()) return;
  taps_ = taps_of(axis);
  out_.resize(axis.outputs());
}

std::span<const Pixel> HorizontalPass::apply(std::span<const Pixel> row) {
  if (out_.empty()) return row;
  apply_taps(taps_, row, out_);
  return out_;
}

VerticalPass::VerticalPass(const Axis& axis, std::int64_t width)
    : axis_(axis), next_source_(axis.window().first) {
  if (!axis.resizes()) return;
  const std::int64_t blends = greatest_overlap(axis);
  const std::size_t sums = width * sizeof(Pixel);
  require_memory(blends * static_cast<std::int64_t>(sizeof(Blend) + sums * sizeof(empty_sum)));
  ring_.resize(blends);
  for (Blend& blend : ring_) blend.sums.assign(sums, empty_sum);
  out_.resize(width);
}

void VerticalPass::push(std::span<const Pixel> row) {
  if (!axis_.resizes()) {
    unchanged_ = row;
    return;
  }
  const std::int64_t source = next_source_++;
  while (under_way_.end < axis_.outputs() && axis_.sources(under_way_.end).first <= source) {
    blend_of(under_way_.end).kernel = axis_.kernel(under_way_.end);
    ++under_way_.end;
  }
  for (std::int64_t output = under_way_.first; output < under_way_.end; ++output) {
    Blend& blend = blend_of(output);
    add_weighted(row, axis_.weight(blend.kernel, source), blend.sums);
  }
}

std::span<const Pixel> VerticalPass::pop() {
  if (under_way_.size() == 0) return std::exchange(unchanged_, {});
  Blend& oldest = blend_of(under_way_.first);
  if (oldest.kernel.sources.end > next_source_) return {};
  drain_sums(oldest.sums, out_);
  ++under_way_.first;
  return out_;
}

VerticalPass::Blend& VerticalPass::blend_of(std::int64_t output) {
  return ring_[static_cast<std::size_t>(output) % ring_.size()];
}

TwoPasses::TwoPasses(const Axis& x, const Axis& y, bool horizontal_first)
    : horizontal_first_(horizontal_first),
      horizontal_(x),
      vertical_(y, horizontal_first ? x.outputs() : x.window().size()) {}

void TwoPasses::push(std::span<const Pixel> row) {
  vertical_.push(horizontal_first_ ? horizontal_.apply(row) : row);
}

std::span<const Pixel> TwoPasses::pop() {
  const auto blended = vertical_.pop();
  return horizontal_first_ || blended.empty() ? blended : horizontal_.apply(blended);
}

}  // namespace torchcdk::image
