#include "inputs/image/resampler.h"

#include <doctest/doctest.h>

#include <random>
#include <vector>

#include "tests/fakes.h"

namespace torchcdk::image {
namespace {

template <class Paint>
std::vector<int> resample(ImageSize size, Orientation orientation, const ImageOptions& options,
                          const Paint& paint) {
  Resampler resampler(size, orientation, options);
  std::vector<Pixel> row = resampler.make_row();
  for (auto y = resampler.rows().first; y < resampler.rows().end; ++y) {
    auto x = resampler.columns().first;
    for (Pixel& pixel : row) {
      const auto level = static_cast<std::uint8_t>(paint(y, x++));
      pixel = {level, level, level};
    }
    resampler.push(row);
  }
  const Tensor tensor = resampler.image().tensor;
  const auto values = tensor.values<std::uint8_t>();
  return {values.begin(), values.end()};
}

TEST_CASE("a crop rounds its start to even, and pads with black") {
  const auto count = [](auto, auto x) { return x + 1; };
  const ImageOptions two{.crop = ImageSize{1, 2}, .channels = 1};
  CHECK(resample({1, 3}, {}, two, count) == std::vector{1, 2});
  CHECK(resample({1, 5}, {}, two, count) == std::vector{3, 4});
  CHECK(resample({1, 2}, {}, {.crop = ImageSize{1, 5}, .channels = 1}, count) ==
        std::vector{0, 1, 2, 0, 0});
}

TEST_CASE("resizing along a file's own axes equals resizing the upright image") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto side = [&] { return static_cast<std::int64_t>(random() % 40 + 1); };
  const auto texture = [](auto y, auto x) { return (x * 73 + y * 151) * (x + y + 5); };
  for (unsigned draw = 0; draw < 400; ++draw) {
    const Orientation turn{(draw & 1U) != 0, (draw & 2U) != 0, (draw & 4U) != 0};
    const ImageSize stored{side(), side()};
    const ImageOptions options{.resize = ImageSize{side(), side()},
                               .crop = ImageSize{side(), side()},
                               .interpolation = static_cast<Interpolation>(draw / 8 % 5)};
    const auto upright_texture = [&](auto y, auto x) {
      if (turn.transpose) std::swap(x, y);
      return texture(turn.reverse_y ? stored.height - 1 - y : y,
                     turn.reverse_x ? stored.width - 1 - x : x);
    };
    const ImageSize upright = turn.transpose ? ImageSize{stored.width, stored.height} : stored;
    REQUIRE(resample(stored, turn, options, texture) ==
            resample(upright, {}, options, upright_texture));
  }
}

TEST_CASE("only the pixels under the crop of a very long image are needed") {
  const ImageOptions options{.resize = 256, .crop = ImageSize{224, 224}};
  CHECK(Resampler({60'000'000, 1}, {}, options).rows().size() <= 8);
  CHECK(Resampler({1, 60'000'000}, {}, options).columns().size() <= 8);
}

TEST_CASE("sizes past the limits are refused") {
  const auto error = [](ImageSize size, const ImageOptions& options) {
    return fakes::error_of([&] { return Resampler(size, {}, options); });
  };
  CHECK(error({8000, 8000}, {.resize = 8}).empty());
  CHECK(error({8000, 8001}, {.resize = 8}).starts_with("TooLarge: The image is 8001x8000"));
  CHECK(error({1LL << 32, 1LL << 32}, {}).starts_with("TooLarge"));
  CHECK(error({1, 20'000}, {.resize = 256}).starts_with("TooLarge"));
  CHECK(error({0, 5}, {}).starts_with("InvalidInput"));
}

}  // namespace
}  // namespace torchcdk::image
