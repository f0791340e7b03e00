#include <limits>
#include <numeric>

#include "tests/kernels/rig.h"

namespace kernel_rig {
namespace {

Slide random_slide(Chance& chance, bool is_winograd) {
  Slide slide{.taps = 3, .padding = chance.between(0, 2)};
  if (!is_winograd) {
    slide = {0, chance.between(1, 4), chance.between(1, 3), chance.between(1, 2),
             chance.between(0, 2)};
  }
  const std::size_t reach = (slide.taps - 1) * slide.dilation + 1;
  slide.size = chance.between(reach, reach + 5);
  slide.places = (slide.size + slide.padding + chance.between(0, 2) - reach) / slide.stride + 1;
  return slide;
}

struct Images {
  Windows windows;
  Values pixels;

  Images(Chance& chance, std::size_t channels, bool is_winograd = false)
      : windows{nullptr, chance.between(1, 2), random_slide(chance, is_winograd),
                random_slide(chance, is_winograd), channels},
        pixels(chance.values(windows.images * windows.down.size * windows.across.size * channels)) {
    windows.values = pixels.data();
  }

  /// Calls `use(window, tap, pixel's values)` for each tap that lies in its image.
  template <class Use>
  void each_tap(Use use) const {
    const auto& [values, images, down, across, channels] = windows;
    for (std::size_t window = 0; window < windows.count(); ++window) {
      const std::size_t image = window / across.places / down.places;
      for (std::size_t tap = 0; tap < windows.taps(); ++tap) {
        const std::size_t y = window / across.places % down.places * down.stride +
                              tap / across.taps * down.dilation - down.padding;
        const std::size_t x = window % across.places * across.stride +
                              tap % across.taps * across.dilation - across.padding;
        if (y < down.size && x < across.size) {
          use(window, tap, values + ((image * down.size + y) * across.size + x) * channels);
        }
      }
    }
  }
};

/// From [column][3x3][channel] to [column][4x4][channel].
Values for_winograd(const Values& weights, std::size_t channels) {
  constexpr float mix[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  Values mixed(weights.size() / 9 * 16);
  for (std::size_t n = 0; n < mixed.size(); ++n) {
    const std::size_t tap = n / channels % 16;
    for (std::size_t from = 0; from < 9; ++from) {
      mixed[n] += mix[tap / 4][from / 3] * mix[tap % 4][from % 3] *
                  weights[(n / channels / 16 * 9 + from) * channels + n % channels];
    }
  }
  return mixed;
}

TEST_CASE("each method of convolution gives the plain sums") {
  Chance chance;
  for (int round = 0; round < 45; ++round) {
    const auto method = static_cast<Method>(round % 3);
    const bool is_winograd = method == Method::winograd;
    const std::size_t groups = method == Method::direct ? chance.between(1, 3) : 1;
    const std::size_t width = is_winograd ? 8 * chance.between(1, 3) : chance.between(1, 19);
    const Images images(chance, groups * width, is_winograd);
    const std::size_t taps = images.windows.taps();
    Weights form{.segments = {width, 8 * chance.between(1, 3)},
                 .columns = chance.between(1, 19),
                 .groups = groups,
                 .taps = is_winograd ? 16 : taps};
    if (method == Method::gathered) form.taps = 1, form.segments.width *= taps;
    const std::size_t columns = groups * form.columns;
    const Values weights = chance.values(columns * taps * width);
    const Packed packed(is_winograd ? for_winograd(weights, width) : weights, form);
    const Values residual = chance.values(images.windows.count() * columns);

    std::vector<double> right(residual.begin(), residual.end());
    images.each_tap([&](std::size_t window, std::size_t tap, const float* pixel) {
      for (std::size_t column = 0; column < columns; ++column) {
        const float* own = pixel + column / form.columns * width;
        double& sum = right[window * columns + column];
        sum = std::inner_product(own, own + width, &weights[(column * taps + tap) * width], sum);
      }
    });
    const Values found =
        in_every_way(right.size(), [&](auto& kernels, float* to, const auto& workers) {
          kernels.convolve(images.windows, method, packed.weights(), {to, nullptr, residual.data()},
                           workers);
        });
    CAPTURE(round);
    CHECK(farthest(found, right) < 0.003);
  }
}

TEST_CASE("a depthwise convolution gives the plain sums, for any number of channels") {
  Chance chance;
  for (std::size_t channels = 1; channels < 40; channels += 2) {
    const Images images(chance, channels);
    const Values weights = chance.values(images.windows.taps() * channels);
    std::vector<double> right(images.windows.count() * channels);
    images.each_tap([&](std::size_t window, std::size_t tap, const float* pixel) {
      for (std::size_t n = 0; n < channels; ++n)
        right[window * channels + n] += pixel[n] * weights[tap * channels + n];
    });
    const Values found =
        in_every_way(right.size(), [&](auto& kernels, float* to, const auto& workers) {
          kernels.convolve_depthwise(images.windows, weights.data(), {to}, workers);
        });
    CHECK(farthest(found, right) < 1e-5);
  }
}

TEST_CASE("a pool's largest value is NaN if any is, wherever in the window that lies") {
  Chance chance;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (std::size_t channels = 1; channels < 40; channels += 2) {
    Images images(chance, channels);
    for (std::size_t n = 0; n < images.pixels.size(); n += chance.between(1, 20)) {
      images.pixels[n] = n % 2 ? std::numeric_limits<float>::quiet_NaN() : -infinity;
    }
    Values right(images.windows.count() * channels, -infinity);
    images.each_tap([&](std::size_t window, std::size_t /*tap*/, const float* pixel) {
      for (std::size_t n = 0; n < channels; ++n) {
        float& most = right[window * channels + n];
        if (pixel[n] > most || std::isnan(pixel[n])) most = pixel[n];
      }
    });
    CHECK(same_bits(right,
                    in_every_way(right.size(), [&](auto& kernels, float* to, const auto& workers) {
                      kernels.pool_largest(images.windows, to, workers);
                    })));
  }
}

TEST_CASE("a mean is of each image's own pixels") {
  Chance chance;
  for (std::size_t channels = 1; channels < 20; channels += 3) {
    const Images images(chance, channels);
    const std::size_t area = images.windows.down.size * images.windows.across.size;
    std::vector<double> right(images.windows.images * channels);
    for (std::size_t n = 0; n < images.pixels.size(); ++n) {
      right[n / channels / area * channels + n % channels] +=
          images.pixels[n] / static_cast<double>(area);
    }
    const Values found =
        in_every_way(right.size(), [&](auto& kernels, float* to, const auto& workers) {
          kernels.pool_mean(images.windows, to, workers);
        });
    CHECK(farthest(found, right) < 1e-6);
  }
}

}  // namespace
}  // namespace kernel_rig
