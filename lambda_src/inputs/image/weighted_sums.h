#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "inputs/image/axis.h"
#include "inputs/image/pixels.h"

// The inner loops of resizing. Each uses AVX2 where the CPU has it, with the same result.
namespace torchcdk::image {

/// A sum starts at one half, so that dropping its fraction rounds it.
inline constexpr std::int32_t empty_sum = 1 << (weight_bits - 1);

/// Output i is the `count` pixels from `starts[i]`, times the `count` weights from `i * count`.
struct Taps {
  std::size_t count = 0;
  std::vector<std::uint32_t> starts;
  std::vector<std::int32_t> weights;
};

void apply_taps(const Taps& taps, std::span<const Pixel> row, std::span<Pixel> out);

/// `sums` has four entries for each pixel.
void add_weighted(std::span<const Pixel> row, std::int32_t weight, std::span<std::int32_t> sums);

/// Rounds the sums into `out`, and empties them.
void drain_sums(std::span<std::int32_t> sums, std::span<Pixel> out);

}  // namespace torchcdk::image
