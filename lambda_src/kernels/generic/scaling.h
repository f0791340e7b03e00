#pragma once

#include "kernels/generic/vectors.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// One segment of a row, in 16 bits.
struct Piece {
  const std::int16_t* values;
  float step;  ///< what a 1 stands for. NaN if the segment held NaN or infinity.
};

inline float sum_of_squares(const float* values, std::size_t count) {
  std::array<Floats, 4> sums{};
  std::size_t at = 0;
  for (; at + sums.size() * lanes <= count; at += sums.size() * lanes) {
    for (std::size_t n = 0; n < sums.size(); ++n) {
      const Floats some = load(values + at + n * lanes);
      sums[n] = fused(some, some, sums[n]);
    }
  }
  for (; at < count; at += lanes) {
    const Floats some = load(values + at, count - at);
    sums[0] = fused(some, some, sums[0]);
  }
  return total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

inline float round_to_length(const float* values, std::size_t count, float squares,
                             std::int16_t* to, std::size_t stride) {
  const float length = std::sqrt(squares);
  const float factor = row_length / length;
  std::size_t at = 0;
  for (; at + 2 * lanes <= count; at += 2 * lanes) {
    const Ints pairs =
        narrowed(rounded(load(values + at) * factor), rounded(load(values + at + lanes) * factor));
    std::memcpy(to + at, &pairs, sizeof pairs);
  }
  for (; at < stride; at += 2 * lanes) {
    const auto part = [&](std::size_t from) {
      return from < count ? rounded(load(values + from, count - from) * factor) : Ints{};
    };
    const Ints pairs = narrowed(part(at), part(at + lanes));
    std::memcpy(to + at, &pairs, sizeof pairs);
  }
  return length * (1 / row_length);
}

/// Where the squares would overflow or vanish, a power of two first brings the values near 1.
[[gnu::noinline]] inline float scale_extremes(const float* values, std::size_t count,
                                              bool are_small, std::int16_t* to,
                                              std::size_t stride) {
  const float boost = are_small ? 0x1p100F : 0x1p-70F;
  std::array<float, longest_segment> near;
  for (std::size_t at = 0; at < count; at += lanes) {
    store(&near[at], load(values + at, count - at) * boost);
  }
  const float squares = sum_of_squares(near.data(), count);
  if (squares > 0 && squares < infinity) {
    return round_to_length(near.data(), count, squares, to, stride) / boost;
  }
  std::fill_n(to, stride, 0);
  return squares == 0 ? 0 : std::numeric_limits<float>::quiet_NaN();
}

/// Writes each segment of a row into `to`, which has room for them, and describes it in `pieces`.
inline void scale(const float* values, const Segments& segments, std::int16_t* to, Piece* pieces) {
  const std::size_t stride = segments.stride();
  for (std::size_t at = 0; at < segments.width; at += segments.length, to += stride) {
    const std::size_t count = std::min(segments.length, segments.width - at);
    const float squares = sum_of_squares(values + at, count);
    *pieces++ = {to, squares > 1e-30F && squares < 1e30F
                         ? round_to_length(values + at, count, squares, to, stride)
                         : scale_extremes(values + at, count, squares < 1, to, stride)};
  }
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
