#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "kernels/kernels.h"

namespace kernel_rig {

using namespace torchcdk::kernels;
using Values = std::vector<float>;

struct Chance {
  std::mt19937 engine{1};  // NOLINT(*-random-generator-seed)

  std::size_t between(std::size_t least, std::size_t most) {
    return least + engine() % (most - least + 1);
  }

  Values values(std::size_t count) {
    Values found(count);
    for (float& value : found) value = static_cast<float>(engine()) * 0x1p-31F - 1;
    return found;
  }
};

inline Workers threads(std::size_t count) {
  return {count, [](std::size_t jobs, const Workers::Job& job) {
            // Backwards, and half of them beside the others.
            const auto every_other = [&](std::size_t skipped) {
              for (std::size_t n = skipped; n < jobs; n += 2) job(jobs - 1 - n);
            };
            const std::jthread other(every_other, 1);
            every_other(0);
          }};
}

inline bool same_bits(const Values& one, const Values& other) {
  return std::ranges::equal(
      one, other, [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); });
}

/// Runs `use(kernels, result, workers)` for each CPU and on several threads, which must all agree.
template <class Use>
Values in_every_way(std::size_t count, Use use) {
  Values first(count, -7);
  use(without_avx2(), first.data(), threads(1));
  for (const std::size_t workers : {1, 3}) {
    Values again(count, -7);
    use(for_this_cpu(), again.data(), threads(workers));
    CHECK(same_bits(first, again));
  }
  return first;
}

/// Weights as the build packs them, each segment as long as it may be.
class Packed {
 public:
  /// `values` is [group][column][tap][width].
  Packed(const Values& values, Weights form) : form_(form) {
    const std::size_t length = form.segments.length;
    const std::size_t width = form.segments.width;
    wide_.resize(form.panels() * form.depth() * panel_width);
    steps_.resize(wide_.size() / length);
    for (std::size_t row = 0; row < values.size() / width; ++row) {
      for (std::size_t first = 0; first < width; first += length) {
        const float* some = &values[row * width + first];
        const std::size_t count = std::min(length, width - first);
        double squares = 0;
        double largest = 0;
        for (const double value : std::span(some, count)) {
          squares += value * value;
          largest = std::max(largest, std::abs(value));
        }
        const double step = std::max(
            {largest / (form.is_bytes ? 127 : 32767), std::sqrt(squares) / column_length, 1e-30});
        steps_[step_at(row, first)] = static_cast<float>(step);
        for (std::size_t n = 0; n < count; ++n) {
          wide_[value_at(row, first + n)] = static_cast<std::int16_t>(std::lround(some[n] / step));
        }
      }
    }
    if (form.is_bytes) bytes_.assign(wide_.begin(), wide_.end());
  }

  [[nodiscard]] Weights weights() const {
    Weights all = form_;
    all.values = all.is_bytes ? static_cast<const void*>(bytes_.data()) : wide_.data();
    all.steps = steps_.data();
    return all;
  }

  /// `row` counts the taps of all the columns.
  [[nodiscard]] std::int64_t whole(std::size_t row, std::size_t at) const {
    return wide_[value_at(row, at)];
  }
  [[nodiscard]] float step(std::size_t row, std::size_t at) const {
    return steps_[step_at(row, at)];
  }
  [[nodiscard]] double value(std::size_t row, std::size_t at) const {
    return static_cast<double>(whole(row, at)) * step(row, at);
  }

 private:
  [[nodiscard]] std::size_t step_at(std::size_t row, std::size_t at) const {
    const std::size_t column = row / form_.taps % form_.columns;
    const std::size_t group = row / form_.taps / form_.columns;
    const std::size_t panel = group * divided_up(form_.columns, panel_width) + column / panel_width;
    const std::size_t tap = panel * form_.taps + row % form_.taps;
    return (tap * form_.segments.count() + at / form_.segments.length) * panel_width +
           column % panel_width;
  }

  [[nodiscard]] std::size_t value_at(std::size_t row, std::size_t at) const {
    const std::size_t step = step_at(row, at);
    const std::size_t pair =
        (step / panel_width * form_.segments.length + at % form_.segments.length) / 2;
    return (pair * panel_width + step % panel_width) * 2 + at % 2;
  }

  Weights form_;
  std::vector<std::int16_t> wide_;
  std::vector<std::int8_t> bytes_;
  Values steps_;
};

/// The largest difference. It is NaN if any is.
inline double farthest(const Values& found, const std::vector<double>& right) {
  REQUIRE(found.size() == right.size());
  double most = 0;
  for (std::size_t n = 0; n < found.size() && !std::isnan(most); ++n) {
    most = std::max(std::abs(found[n] - right[n]), most);
  }
  return most;
}

}  // namespace kernel_rig
