#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/context.h"
#include "core/tensor.h"

namespace torchcdk {

/// Learns from each forward pass how much work the next may hold. Work is counted in input values.
class Pace {
 public:
  /// A token costs far more than a pixel, so a model that takes either has a pace for each.
  void turn_to(DType input) {
    if ((input == DType::i64) == counts_tokens_) return;
    counts_tokens_ = !counts_tokens_;
    std::swap(by_time_, other_by_time_);
    std::swap(by_memory_, other_by_memory_);
  }

  /// A lone row runs whatever its size. Nothing is known at first, so that row runs alone.
  [[nodiscard]] std::size_t affordable() const { return std::min(by_time_, by_memory_); }

  void note(std::size_t work, Milliseconds time) {
    const double growth = time * most_growth > longest_pass ? longest_pass / time : most_growth;
    const auto estimate = static_cast<std::size_t>(static_cast<double>(work) * growth);
    // A small pass is mostly overhead, so it cannot show that a large one would be slow.
    by_time_ = time > longest_pass ? estimate : std::max(by_time_, estimate);
  }

  void note_too_large(std::size_t work) { by_memory_ = std::min(by_memory_, work / 2); }

  /// Once for each invocation, since what crowded the memory may be gone.
  void relax() { by_memory_ += std::min(by_memory_ / 8 + 1, SIZE_MAX - by_memory_); }

 private:
  /// A longer pass is no more efficient on a CPU, and has more to lose at the deadline.
  static constexpr Milliseconds longest_pass{100};
  static constexpr double most_growth = 16;

  std::size_t by_time_ = 0;
  std::size_t by_memory_ = SIZE_MAX;
  bool counts_tokens_ = false;
  std::size_t other_by_time_ = 0;
  std::size_t other_by_memory_ = SIZE_MAX;
};

}  // namespace torchcdk
