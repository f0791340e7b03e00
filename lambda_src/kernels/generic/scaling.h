#pragma once

#include "kernels/generic/vectors.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// One segment of a row, in 16 bits.
struct ScaledPiece {
  const std::int16_t* values;
  float step;  ///< what a 1 stands for. NaN if the segment held NaN or infinity.
};

[[gnu::always_inline]] inline float sum_of_squares(const float* values, std::size_t count) {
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

struct Scale {
  float factor;
  float step;
};

inline Scale scale_for(float squares) {
  const float length = std::sqrt(squares);
  return {row_length / length, length * (1 / row_length)};
}

[[gnu::always_inline]] inline void round_into(const float* values, std::size_t count, float factor,
                                              std::int16_t* to, std::size_t stride) {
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
    const Scale scale = scale_for(squares);
    round_into(near.data(), count, scale.factor, to, stride);
    return scale.step / boost;
  }
  std::fill_n(to, stride, 0);
  return squares == 0 ? 0 : std::numeric_limits<float>::quiet_NaN();
}

/// Rows of floats, and room for each one's scaled segments and their pieces.
struct Scaling {
  const float* values = nullptr;
  std::int16_t* scaled = nullptr;
  ScaledPiece* pieces = nullptr;
  std::size_t rows = 1;
  /// From one row to the next, in each of the three.
  std::size_t values_apart = 0;
  std::size_t scaled_apart = 0;
  std::size_t pieces_apart = 0;
};

/// Several rows go through each stage together, since a short one would wait for its own root.
inline void scale(const Scaling job, const Segments segments) {
  constexpr std::size_t together = 16;
  const std::size_t stride = segments.stride();
  for (std::size_t first = 0; first < job.rows; first += together) {
    const std::size_t rows = std::min(together, job.rows - first);
    for (std::size_t at = 0, segment = 0; at < segments.width; at += segments.length, ++segment) {
      const std::size_t count = std::min(segments.length, segments.width - at);
      const float* const values = job.values + first * job.values_apart + at;
      std::array<float, together> squares;
      std::array<Scale, together> scales;
      for (std::size_t n = 0; n < rows; ++n) {
        squares[n] = sum_of_squares(values + n * job.values_apart, count);
      }
      for (std::size_t n = 0; n < rows; ++n) scales[n] = scale_for(squares[n]);
      for (std::size_t n = 0; n < rows; ++n) {
        const float* from = values + n * job.values_apart;
        std::int16_t* to = job.scaled + (first + n) * job.scaled_apart + segment * stride;
        if (squares[n] > 1e-30F && squares[n] < 1e30F) [[likely]] {
          round_into(from, count, scales[n].factor, to, stride);
        } else {
          scales[n].step = scale_extremes(from, count, squares[n] < 1, to, stride);
        }
        job.pieces[(first + n) * job.pieces_apart + segment] = {to, scales[n].step};
      }
    }
  }
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
