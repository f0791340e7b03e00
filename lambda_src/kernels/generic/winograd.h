#pragma once

// F(2x2, 3x3): a patch of 4x4 pixels gives 2x2 results with 16 products, in place of 36. Both
// transforms are in float, and each of the 16 has its own scales.

#include "kernels/generic/product.h"
#include "kernels/generic/windows.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

inline constexpr std::size_t patch_taps = 16;

inline Slide in_patches(const Slide& slide) {
  return {slide.size, 4, 2, 1, slide.padding, divided_up(slide.places, 2)};
}

/// Gives [tap][stride]. The channels are a multiple of `lanes`.
inline void transform_patch(const std::array<const float*, patch_taps>& pixels,
                            std::size_t channels, float* to, std::size_t stride) {
  for (std::size_t at = 0; at < channels; at += lanes) {
    Floats mixed[4][4];
#pragma GCC unroll 4
    for (std::size_t x = 0; x < 4; ++x) {
      const Floats second = load(pixels[4 + x] + at);
      const Floats third = load(pixels[8 + x] + at);
      mixed[0][x] = load(pixels[x] + at) - third;
      mixed[1][x] = second + third;
      mixed[2][x] = third - second;
      mixed[3][x] = second - load(pixels[12 + x] + at);
    }
#pragma GCC unroll 4
    for (std::size_t y = 0; y < 4; ++y) {
      float* line = to + 4 * y * stride + at;
      store(line, mixed[y][0] - mixed[y][2]);
      store(line + stride, mixed[y][1] + mixed[y][2]);
      store(line + 2 * stride, mixed[y][2] - mixed[y][1]);
      store(line + 3 * stride, mixed[y][1] - mixed[y][3]);
    }
  }
}

/// From one patch's [tap][tile_rows][panel_width] to its [y][x][panel_width].
inline void transform_sums(const float* sums, float* to) {
  constexpr std::size_t tap = tile_rows * panel_width;
  for (std::size_t at = 0; at < panel_width; at += lanes) {
    Floats mixed[2][4];
#pragma GCC unroll 4
    for (std::size_t x = 0; x < 4; ++x) {
      const float* from = sums + x * tap + at;
      const Floats second = load(from + 4 * tap);
      const Floats third = load(from + 8 * tap);
      mixed[0][x] = load(from) + second + third;
      mixed[1][x] = second - third - load(from + 12 * tap);
    }
#pragma GCC unroll 2
    for (std::size_t y = 0; y < 2; ++y) {
      store(to + 2 * y * panel_width + at, mixed[y][0] + mixed[y][1] + mixed[y][2]);
      store(to + (2 * y + 1) * panel_width + at, mixed[y][1] - mixed[y][2] - mixed[y][3]);
    }
  }
}

inline void convolve_by_winograd(const Windows& windows, const Weights& weights,
                                 const Result& result, const Workers& workers) {
  const Windows patches{windows.values, windows.images, in_patches(windows.down),
                        in_patches(windows.across), windows.channels};
  const std::size_t channels = windows.channels;
  const std::size_t height = windows.down.places;
  const std::size_t width = windows.across.places;
  const std::size_t tap_values = scaled_values(weights.segments);
  const std::size_t tap_pieces = weights.segments.count();
  const std::vector<float> zeros(channels);
  struct Corner {
    std::size_t row, height, width;  ///< of what lies inside the result
  };

  share_out(work_of(patches.count(), weights), workers, [&](Share rows, Share panels) {
    const ScaledBlock block(weights, rows.size());
    const Shelf shelf(rows.size(), patch_taps * tap_values);
    const auto corners = scratch<Corner>(rows.size());
    const std::size_t stride = channels + 2 * lanes;
    const auto transformed = scratch<float>(patch_taps * stride);
    Walk walk(patches, rows.first);
    for (std::size_t row = 0; row < rows.size(); ++row, walk.next()) {
      std::array<const float*, patch_taps> pixels{};
      walk.each_tap([&](std::size_t tap, std::size_t pixel, bool is_inside) {
        pixels[tap] = is_inside ? windows.values + pixel * channels : zeros.data();
      });
      transform_patch(pixels, channels, transformed.get(), stride);
      scale({transformed.get(), shelf.row(row), block.pieces(row), patch_taps, stride, tap_values,
             tap_pieces},
            weights.segments);
      const std::size_t y = 2 * walk.y();
      const std::size_t x = 2 * walk.x();
      corners[row] = {(walk.image() * height + y) * width + x, std::min<std::size_t>(2, height - y),
                      std::min<std::size_t>(2, width - x)};
    }
    const auto expect = [&](std::size_t first, std::size_t count, Columns columns) {
      for (const Corner& corner : std::span(&corners[first], count)) {
        for (std::size_t y = 0; y < corner.height; ++y) {
          expect_result(corner.row + y * width, corner.width, columns, result);
        }
      }
    };
    block.multiply<patch_taps>(
        panels, expect,
        [&](const float* sums, std::size_t first, std::size_t count, Columns columns) {
          for (std::size_t row = 0; row < count; ++row) {
            std::array<float, 4 * panel_width> square;
            transform_sums(sums + row * panel_width, square.data());
            const Corner& corner = corners[first + row];
            for (std::size_t y = 0; y < corner.height; ++y) {
              finish(&square[2 * y * panel_width], corner.row + y * width, corner.width, columns,
                     result);
            }
          }
        });
  });
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
