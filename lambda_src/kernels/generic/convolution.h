#pragma once

#include "kernels/generic/product.h"
#include "kernels/generic/windows.h"
#include "kernels/generic/winograd.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// Nothing is copied: a block scales each pixel that it reads once, and its taps point there.
inline void convolve_directly(const Windows& windows, const Weights& weights, const Result& result,
                              const Workers& workers) {
  static constexpr std::array<std::int16_t, longest_segment> zeros{};
  constexpr std::size_t padding = std::numeric_limits<std::size_t>::max();
  const Segments& segments = weights.segments;
  const std::size_t count = segments.count();
  const std::size_t taps = weights.taps;

  share_out(work_of(windows.count(), weights), workers, [&](Share rows, Share panels) {
    const auto pixels = scratch<std::size_t>(rows.size() * taps);
    Share read{padding, 0};
    Walk walk(windows, rows.first);
    for (std::size_t row = 0; row < rows.size(); ++row, walk.next()) {
      walk.each_tap([&](std::size_t tap, std::size_t pixel, bool is_inside) {
        pixels[row * taps + tap] = is_inside ? pixel : padding;
        if (is_inside) read = {std::min(read.first, pixel), std::max(read.end, pixel + 1)};
      });
    }
    read.first = std::min(read.first, read.end);

    const ScaledBlock block(weights, rows.size());
    const Shelf shelf(std::min(read.size(), rows.size() * taps),
                      weights.groups * scaled_values(segments));
    std::vector<const ScaledPiece*> scaled(read.size());  // each pixel's, for the first group
    std::size_t shelved = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t tap = 0; tap < taps; ++tap) {
        const std::size_t pixel = pixels[row * taps + tap];
        ScaledPiece* const pieces = block.pieces(row) + tap * count;
        if (pixel != padding && !scaled[pixel - read.first]) {
          scale({windows.values + pixel * windows.channels, shelf.row(shelved++), pieces,
                 weights.groups, segments.width, scaled_values(segments), taps * count},
                segments);
          scaled[pixel - read.first] = pieces;
          continue;
        }
        const ScaledPiece* known = pixel == padding ? nullptr : scaled[pixel - read.first];
        for (std::size_t group = 0; group < weights.groups; ++group) {
          for (std::size_t n = 0, at = group * taps * count; n < count; ++n, ++at) {
            pieces[at] = known ? known[at] : ScaledPiece{zeros.data(), 0};
          }
        }
      }
    }
    block.multiply_into(result, rows.first, panels);
  });
}

/// Copies a window's pixels into one row. It may write up to a vector past that.
inline void gather(const Windows& windows, const Walk& walk, float* row) {
  const std::size_t channels = windows.channels;
  const std::size_t line = windows.across.taps * channels;
  const std::size_t down = windows.down.dilation * windows.across.size * channels;
  const std::size_t corner = walk.corner() * channels;
  const std::size_t values = windows.images * windows.down.size * windows.across.size * channels;
  if (walk.is_inside() && windows.across.dilation == 1 &&
      corner + (windows.down.taps - 1) * down + line + lanes <= values) {
    const float* from = windows.values + corner;
    for (std::size_t y = 0; y < windows.down.taps; ++y) {
      for (std::size_t at = 0; at < line; at += lanes) {
        store(row + y * line + at, load(from + y * down + at));
      }
    }
    return;
  }
  walk.each_tap([&](std::size_t tap, std::size_t pixel, bool is_inside) {
    for (std::size_t at = 0; at < channels; ++at) {
      row[tap * channels + at] = is_inside ? windows.values[pixel * channels + at] : 0;
    }
  });
}

inline void convolve_gathered(const Windows& windows, const Weights& weights, const Result& result,
                              const Workers& workers) {
  const std::size_t width = weights.segments.width;
  share_out(work_of(windows.count(), weights), workers, [&](Share rows, Share panels) {
    const ScaledBlock block(weights, rows.size());
    const Shelf shelf(rows.size(), scaled_values(weights.segments));
    const std::size_t stride = width + lanes;
    const auto gathered = scratch<float>(rows.size() * stride);
    Walk walk(windows, rows.first);
    for (std::size_t row = 0; row < rows.size(); ++row, walk.next()) {
      gather(windows, walk, &gathered[row * stride]);
      store(&gathered[row * stride + width], Floats{});
    }
    // With those zeros a row is whole vectors.
    const Segments padded{divided_up(width, lanes) * lanes, weights.segments.length};
    scale({gathered.get(), shelf.row(0), block.pieces(0), rows.size(), stride, shelf.stride(),
           padded.count()},
          padded);
    block.multiply_into(result, rows.first, panels);
  });
}

inline void convolve(const Windows& windows, Method method, const Weights& weights,
                     const Result& result, const Workers& workers) {
  switch (method) {
    case Method::direct:
      if (weights.groups == 1 && windows.down.is_idle() && windows.across.is_idle()) {
        return multiply({windows.values, windows.count()}, weights, result, workers);
      }
      return convolve_directly(windows, weights, result, workers);
    case Method::gathered:
      return convolve_gathered(windows, weights, result, workers);
    case Method::winograd:
      return convolve_by_winograd(windows, weights, result, workers);
  }
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
