#include "inputs/image/weighted_sums.h"

#include <immintrin.h>

#include <algorithm>
#include <array>

namespace torchcdk::image {
namespace {

std::uint8_t rounded(std::int32_t sum) {
  // NOLINTNEXTLINE(bugprone-signed-bitwise): a filter's negative lobes make sums below zero
  return static_cast<std::uint8_t>(std::clamp(sum >> weight_bits, 0, 255));
}

void apply_taps_singly(const Taps& taps, std::span<const Pixel> row, std::span<Pixel> out) {
  const std::int32_t* weight = taps.weights.data();
  for (std::size_t i = 0; i < out.size(); ++i) {
    std::array sums{empty_sum, empty_sum, empty_sum};
    for (const Pixel pixel : row.subspan(taps.starts[i], taps.count)) {
      sums[0] += pixel.red * *weight;
      sums[1] += pixel.green * *weight;
      sums[2] += pixel.blue * *weight;
      ++weight;
    }
    out[i] = {rounded(sums[0]), rounded(sums[1]), rounded(sums[2])};
  }
}

/// Takes two pixels at a time, one in each half of a register.
[[gnu::target("avx2")]] void apply_taps_in_pairs(const Taps& taps, std::span<const Pixel> row,
                                                 std::span<Pixel> out) {
  const __m256i spread = _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1);
  const std::size_t count = taps.count;
  const std::uint32_t* starts = taps.starts.data();
  const std::int32_t* weights = taps.weights.data();
  for (std::size_t i = 0; i < out.size(); ++i, weights += count) {
    const Pixel* pixels = row.data() + starts[i];
    __m256i halves = _mm256_setzero_si256();
    for (std::size_t tap = 0; tap < count; tap += 2) {
      const __m256i values = _mm256_cvtepu8_epi32(_mm_loadu_si64(pixels + tap));
      const __m256i pair = _mm256_castsi128_si256(_mm_loadu_si64(weights + tap));
      const __m256i factors = _mm256_permutevar8x32_epi32(pair, spread);
      halves = _mm256_add_epi32(halves, _mm256_mullo_epi32(values, factors));
    }
    __m128i sum =
        _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    sum = _mm_srai_epi32(_mm_add_epi32(sum, _mm_set1_epi32(empty_sum)), weight_bits);
    sum = _mm_packs_epi32(sum, sum);
    _mm_storeu_si32(&out[i], _mm_packus_epi16(sum, sum));
  }
}

// Clang cannot clone a function that a header has declared, so these two stay in this file.
[[gnu::target_clones("avx2", "default")]] void add_row(std::span<const Pixel> row,
                                                       std::int32_t weight,
                                                       std::span<std::int32_t> sums) {
  const std::uint8_t* values = bytes_of(row.data());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[i] * weight;
}

[[gnu::target_clones("avx2", "default")]] void drain_row(std::span<std::int32_t> sums,
                                                         std::span<Pixel> out) {
  std::uint8_t* values = bytes_of(out.data());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    values[i] = rounded(sums[i]);
    sums[i] = empty_sum;
  }
}

}  // namespace

void apply_taps(const Taps& taps, std::span<const Pixel> row, std::span<Pixel> out) {
  if (taps.count % 2 == 0 && __builtin_cpu_supports("avx2")) {
    apply_taps_in_pairs(taps, row, out);
  } else {
    apply_taps_singly(taps, row, out);
  }
}

void add_weighted(std::span<const Pixel> row, std::int32_t weight, std::span<std::int32_t> sums) {
  add_row(row, weight, sums);
}

void drain_sums(std::span<std::int32_t> sums, std::span<Pixel> out) { drain_row(sums, out); }

}  // namespace torchcdk::image
