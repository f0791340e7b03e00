#pragma once

// Windows in which each channel keeps to itself. They are in float, since they wait on memory.

#include "kernels/generic/finish.h"
#include "kernels/generic/sharing.h"
#include "kernels/generic/windows.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// Folds `tile_rows` windows, whose pixels are [tap][row], over `count` channels from `first` on.
template <bool IsWhole, class Fold>
void fold_tile(const float* const* pixels, std::size_t taps, Columns columns, float start,
               Fold fold, float* to) {
  const auto part = [&](const float* pixel, std::size_t at) {
    if constexpr (IsWhole) return load(pixel + columns.first + at);
    return at < columns.count ? load(pixel + columns.first + at, columns.count - at) : Floats{};
  };
  Floats folded[tile_rows][2];
#pragma GCC unroll 6
  for (auto& row : folded) row[0] = row[1] = all_of(start);
  for (std::size_t tap = 0; tap < taps; ++tap, pixels += tile_rows) {
    const auto left = fold(tap, [&](const float* pixel) { return part(pixel, 0); });
    const auto right = fold(tap, [&](const float* pixel) { return part(pixel, lanes); });
#pragma GCC unroll 6
    for (std::size_t row = 0; row < tile_rows; ++row) {
      folded[row][0] = left(folded[row][0], part(pixels[row], 0));
      folded[row][1] = right(folded[row][1], part(pixels[row], lanes));
    }
  }
#pragma GCC unroll 6
  for (std::size_t row = 0; row < tile_rows; ++row) {
    store(to + row * panel_width, folded[row][0]);
    store(to + row * panel_width + lanes, folded[row][1]);
  }
}

/// `fold(tap, read)` gives the step that takes that tap's values into a window's result so far.
/// `neutral` both starts a window and pads the image.
template <class Fold>
void fold_windows(const Windows& windows, float neutral, Fold fold, const Result& result,
                  const Workers& workers) {
  const std::size_t channels = windows.channels;
  const std::size_t taps = windows.taps();
  const std::vector<float> padding(channels, neutral);
  std::vector<std::size_t> offsets;  // from a window's corner
  for (std::size_t tap = 0; tap < taps; ++tap) {
    const std::size_t y = tap / windows.across.taps * windows.down.dilation;
    const std::size_t x = tap % windows.across.taps * windows.across.dilation;
    offsets.push_back((y * windows.across.size + x) * channels);
  }
  const Workload work{.rows = windows.count(), .most_rows = 1024, .row_cost = 4 * taps * channels};
  share_out(work, workers, [&](Share rows, Share /*panels*/) {
    std::vector<const float*> pixels(taps * tile_rows, padding.data());
    Walk walk(windows, rows.first);
    for (std::size_t first = rows.first; first < rows.end; first += tile_rows) {
      const std::size_t count = std::min(tile_rows, rows.end - first);
      for (std::size_t row = 0; row < count; ++row, walk.next()) {
        if (walk.is_inside()) {
          const float* corner = windows.values + walk.corner() * channels;
          for (std::size_t tap = 0; tap < taps; ++tap) {
            pixels[tap * tile_rows + row] = corner + offsets[tap];
          }
          continue;
        }
        walk.each_tap([&](std::size_t tap, std::size_t pixel, bool is_inside) {
          pixels[tap * tile_rows + row] =
              is_inside ? windows.values + pixel * channels : padding.data();
        });
      }
      std::array<float, tile_rows * panel_width> folded;
      if (channels < panel_width) {
        const Columns columns{0, channels, channels};
        fold_tile<false>(pixels.data(), taps, columns, neutral, fold, folded.data());
        finish(folded.data(), first, count, columns, result);
        continue;
      }
      for (std::size_t at = 0; at < channels; at += panel_width) {
        // The last panel may overlap the one before, and writes the same values there.
        const Columns columns{std::min(at, channels - panel_width), panel_width, channels};
        fold_tile<true>(pixels.data(), taps, columns, neutral, fold, folded.data());
        finish(folded.data(), first, count, columns, result);
      }
    }
  });
}

inline void convolve_depthwise(const Windows& windows, const float* weights, const Result& result,
                               const Workers& workers) {
  const auto fold = [weights, channels = windows.channels](std::size_t tap, auto read) {
    return [weight = read(weights + tap * channels)](Floats sum, Floats values) {
      return fused(values, weight, sum);
    };
  };
  fold_windows(windows, 0, fold, result, workers);
}

inline void pool_largest(const Windows& windows, float* result, const Workers& workers) {
  const auto fold = [](std::size_t /*tap*/, auto /*read*/) {
    // NaN is unequal to itself, and a comparison's true has all the bits of a NaN.
    return [](Floats most, Floats values) {
      return Floats(Ints(larger(values, most)) | (values != values));  // NOLINT(misc-redundant-*)
    };
  };
  fold_windows(windows, -infinity, fold, {.values = result}, workers);
}

inline void pool_mean(const Windows& windows, float* result, const Workers& workers) {
  const std::size_t channels = windows.channels;
  const std::size_t height = windows.down.size;
  const std::size_t width = windows.across.size;
  const Workload work{
      .rows = windows.images, .most_rows = 1, .row_cost = height * width * channels};
  share_out(work, workers, [&](Share images, Share /*panels*/) {
    for (std::size_t image = images.first; image < images.end; ++image) {
      float* means = result + image * channels;
      std::fill_n(means, channels, 0.0F);
      // A line at a time, since one long sum would lose digits.
      for (std::size_t y = 0; y < height; ++y) {
        const float* line = windows.values + (image * height + y) * width * channels;
        for (std::size_t at = 0; at < channels; at += lanes) {
          const std::size_t left = channels - at;
          Floats sum{};
          for (std::size_t x = 0; x < width; ++x) sum += load(line + x * channels + at, left);
          store(means + at, load(means + at, left) + sum, left);
        }
      }
      for (std::size_t at = 0; at < channels; ++at) means[at] /= static_cast<float>(height * width);
    }
  });
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
