#include <limits>

#include "tests/kernels/rig.h"

namespace kernel_rig {
namespace {

Weights random_form(Chance& chance) {
  const std::size_t length = 8 * chance.between(1, longest_segment / 8);
  return {.is_bytes = chance.between(0, 2) == 0,
          .segments = {chance.between(1, 2 * length + 5), length},
          .columns = chance.between(1, 36)};
}

Values product(const Values& rows, const Weights& weights, Result result = {}) {
  const Operand input{rows.data(), rows.size() / weights.segments.width};
  return in_every_way(input.count * weights.columns,
                      [&](auto& kernels, float* to, const auto& workers) {
                        result.values = to;
                        kernels.multiply(input, weights, result, workers);
                      });
}

TEST_CASE("a product's sums are those of 64-bit integers, even where a row lies along a column") {
  Chance chance;
  for (int round = 0; round < 30; ++round) {
    const Weights form = random_form(chance);
    const auto [width, length] = form.segments;
    const std::size_t count = chance.between(1, 26);
    const std::size_t pieces = form.segments.count();
    const Packed packed(chance.values(form.columns * width), form);

    // Each row is a column, or its opposite, at the longest that a row may be.
    std::vector<std::int16_t> scaled(count * pieces * form.segments.stride());
    const Values steps = chance.values(count * pieces);
    Values right(count * form.columns);
    for (std::size_t piece = 0; piece < steps.size(); ++piece) {
      const std::size_t row = piece / pieces;
      const std::size_t first = piece % pieces * length;
      const std::size_t size = std::min(length, width - first);
      const auto along = [&](std::size_t n) {
        return static_cast<double>(packed.whole(row % form.columns, first + n));
      };
      double squares = 0;
      for (std::size_t n = 0; n < size; ++n) squares += along(n) * along(n);
      const double factor = (row % 2 ? -row_length : row_length) / std::sqrt(squares);
      std::int16_t* values = &scaled[piece * form.segments.stride()];
      for (std::size_t n = 0; n < size; ++n)
        values[n] = static_cast<std::int16_t>(std::lround(along(n) * factor));
      for (std::size_t column = 0; column < form.columns; ++column) {
        std::int64_t sum = 0;
        for (std::size_t n = 0; n < size; ++n) sum += values[n] * packed.whole(column, first + n);
        float& total = right[row * form.columns + column];
        total = std::fma(static_cast<float>(sum) * packed.step(column, first), steps[piece], total);
      }
    }
    const Values found =
        in_every_way(right.size(), [&](auto& kernels, float* to, const auto& workers) {
          kernels.multiply({nullptr, count, scaled.data(), steps.data()}, packed.weights(), {to},
                           workers);
        });
    CHECK(found == right);
  }
}

TEST_CASE("a row of any size is off by no more than its rounding, whatever its neighbours") {
  Chance chance;
  constexpr std::array sizes{1.0F, 3e38F, 1e-36F, 1e19F, 1e-19F, 1e-3F, 0.0F, 1e14F, 1e-15F};
  for (int round = 0; round < 20; ++round) {
    const Weights form = random_form(chance);
    const std::size_t width = form.segments.width;
    Values columns = chance.values(form.columns * width);
    for (float& value : columns) value = std::copysign(round % 2 ? value : 1, value) / 2048;
    const Packed packed(columns, form);
    Values rows;
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      for (std::size_t n = 0; n < width; ++n) {
        const bool is_alone = round % 5 == 0;  // one value takes the whole length
        rows.push_back(
            is_alone && n > 0 ? 0 : columns[row % form.columns * width + n] * 2048 * sizes[row]);
      }
    }
    const Values found = product(rows, packed.weights());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const Values own(&rows[row * width], &rows[row * width] + width);
      const Values alone = product(own, packed.weights());
      CHECK(std::equal(alone.begin(), alone.end(), &found[row * form.columns]));
      std::vector<double> right(form.columns);
      for (std::size_t n = 0; n < columns.size(); ++n) {
        right[n / width] += own[n % width] * packed.value(n / width, n % width);
      }
      const double step =
          sizes[row] * std::sqrt(static_cast<double>(form.segments.length)) / row_length;
      CHECK(farthest(alone, right) <= 0.6 * step * static_cast<double>(width) / 2048 + 1e-44);
    }
  }
}

TEST_CASE("NaN and infinity spoil their own row through every activation, and no other") {
  Chance chance;
  const Weights form{.segments = {45, 24}, .columns = 19};
  const Packed packed(chance.values(45UL * 19), form);
  const Values bias = chance.values(19);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const float bad : {std::numeric_limits<float>::quiet_NaN(), infinity, -infinity}) {
    for (int kind = 0; kind <= static_cast<int>(Activation::Kind::hardswish); ++kind) {
      Values rows = chance.values(3UL * 45);
      rows[45 + chance.between(0, 44)] = bad;
      const Result result{.bias = bias.data(),
                          .activation = {static_cast<Activation::Kind>(kind), 0.1F, 6}};
      const Values found = product(rows, packed.weights(), result);
      std::size_t at = 0;
      CHECK(std::ranges::all_of(
          found, [&](float value) { return std::isnan(value) == (at++ / 19 == 1); }));
    }
  }
}

TEST_CASE("the bias and the residual come before the activation, in blocks of many rows too") {
  Chance chance;
  const Packed packed(chance.values(40UL * 21), {.segments = {40, 40}, .columns = 21});
  const Values rows = chance.values(301UL * 40);
  const Values bias = chance.values(21);
  const Values residual = chance.values(301UL * 21);
  Values right = product(rows, packed.weights());
  for (std::size_t n = 0; n < right.size(); ++n) {
    right[n] = std::clamp(right[n] + bias[n % 21] + residual[n], 0.0F, 2.0F);
  }
  CHECK(product(rows, packed.weights(),
                {nullptr, bias.data(), residual.data(), {Activation::Kind::clip, 0, 2}}) == right);
  CHECK(product({}, packed.weights()).empty());
}

}  // namespace
}  // namespace kernel_rig
