#include <limits>
#include <numbers>
#include <numeric>

#include "tests/kernels/rig.h"

namespace kernel_rig {
namespace {

TEST_CASE("each activation is within a float's rounding of its formula") {
  using enum Activation::Kind;
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const std::vector<std::pair<Activation, std::function<double(double)>>> cases{
      {{clip, -1, 6}, [](double x) { return std::clamp(x, -1.0, 6.0); }},
      {{leaky, 0.25}, [](double x) { return x < 0 ? x / 4 : x; }},
      {{gelu}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {{gelu_tanh},
       [](double x) {
         return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) /
                2;
       }},
      {{swish, 1.5}, [&](double x) { return x * sigmoid(1.5 * x); }},
      {{hardswish}, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }}};
  Values inputs{-1e30F, 1e30F, -1e4F, 1e4F, -100, 100, 1e-30F};
  for (int n = -1200; n <= 1200; ++n) inputs.push_back(static_cast<float>(n) / 100);
  for (const auto& [activation, formula] : cases) {
    const Values found =
        in_every_way(inputs.size(), [&](auto& kernels, float* to, const auto& /*workers*/) {
          std::ranges::copy(inputs, to);
          kernels.activate(activation, to, inputs.size());
        });
    CHECK(std::ranges::equal(found, inputs, [&](double value, double x) {
      return std::abs(value - formula(x)) <= 4e-7 * std::max(formula(x), 1.0) ||
             value == formula(x);
    }));
  }
}

TEST_CASE("a layer norm keeps its digits far from zero, and scales its rows as a product would") {
  Chance chance;
  for (int round = 0; round < 12; ++round) {
    const Segments segments{chance.between(2, 200), 16 * chance.between(1, 8)};
    const std::size_t width = segments.width;
    const std::size_t count = chance.between(1, 60);
    Values rows = chance.values(count * width);
    for (float& value : rows) value += round % 2 ? 1e4F : 0;
    const Values gain = chance.values(width);
    const Values bias = chance.values(width);

    std::vector<double> right(rows.begin(), rows.end());
    for (std::size_t first = 0; first < right.size(); first += width) {
      const std::span row(&right[first], width);
      const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(width);
      for (double& value : row) value -= mean;
      const double variance =
          std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / static_cast<double>(width);
      for (std::size_t n = 0; n < width; ++n)
        row[n] = row[n] / std::sqrt(variance + 1e-5) * gain[n] + bias[n];
    }
    std::vector<std::int16_t> scaled(count * segments.count() * segments.stride());
    Values steps(count * segments.count());
    const Values found = in_every_way(rows.size(), [&](auto& kernels, float* to,
                                                       const auto& workers) {
      kernels.normalise(
          {rows.data(), count},
          {gain.data(), bias.data(), 1e-5F, segments, to, scaled.data(), steps.data()}, workers);
    });
    CHECK(farthest(found, right) < 2e-6);

    const Packed packed(chance.values(3 * width), {.segments = segments, .columns = 3});
    const auto times = [&](const Operand& input) {
      Values result(3 * count);
      for_this_cpu().multiply(input, packed.weights(), {result.data()}, threads(1));
      return result;
    };
    CHECK(times({found.data(), count}) == times({nullptr, count, scaled.data(), steps.data()}));
  }
}

TEST_CASE("attention is right, and a masked key changes no bit of it") {
  Chance chance;
  for (int round = 0; round < 12; ++round) {
    const std::size_t heads = chance.between(1, 4);
    const std::size_t count = chance.between(1, 30);
    const std::size_t keys = chance.between(1, 40);
    const std::size_t padded = keys + chance.between(1, 20);
    const std::size_t depth = chance.between(1, 35);
    const std::size_t width = chance.between(1, 35);
    const Values queries = chance.values(heads * count * depth);
    const Values all_keys = chance.values(heads * padded * depth);
    const Values values = chance.values(heads * padded * width);
    Values mask = chance.values(keys);
    mask.resize(padded, round % 2 ? -1e4F : std::numeric_limits<float>::lowest());

    std::vector<double> right(heads * count * width);
    for (std::size_t query = 0; query < heads * count; ++query) {
      const float* asking = &queries[query * depth];
      double sum = 0;
      for (std::size_t key = 0, at = query / count * padded; key < keys; ++key, ++at) {
        const double weight = std::exp(
            std::inner_product(asking, asking + depth, &all_keys[at * depth], 0.0) * 2 + mask[key]);
        sum += weight;
        for (std::size_t n = 0; n < width; ++n)
          right[query * width + n] += weight * values[at * width + n];
      }
      for (std::size_t n = 0; n < width; ++n) right[query * width + n] /= sum;
    }
    const auto over = [&](std::size_t seen) {
      return in_every_way(right.size(), [&](auto& kernels, float* to, const auto& workers) {
        const auto head = [&](std::size_t n) {
          return Head{{&queries[n * count * depth], depth, 1},
                      {&all_keys[n * padded * depth], 1, depth},
                      {&values[n * padded * width], width, 1},
                      {mask.data(), 0, 1},
                      to + n * count * width,
                      width};
        };
        kernels.attend({heads, head, count, seen, depth, width, 2}, workers);
      });
    };
    const Values found = over(keys);
    CHECK(farthest(found, right) < 5e-6);
    CHECK(over(padded) == found);
  }
}

}  // namespace
}  // namespace kernel_rig
