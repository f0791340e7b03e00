#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/scaling.h"
#include "kernels/generic/sharing.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// Asks for the next panel's weights a little at a time, while this panel's are in use.
struct Lookahead {
  std::uintptr_t address = 0;
  std::size_t stride = 0;

  void advance() {
    prefetch(address);
    address += stride;
  }
};

/// The weights of `panel_width` columns.
struct Panel {
  const void* values = nullptr;
  const float* steps = nullptr;
  std::size_t length = 0;    ///< of a segment
  std::size_t segments = 0;  ///< of all the taps
  std::size_t summed = 0;    ///< how many of those make one sum
  Lookahead ahead;
};

/// Gives [sum][tile_rows][panel_width], for the rows whose pieces lie `row_pieces` apart.
template <std::size_t Rows, class Weight>
[[gnu::noinline]] void sum_tile(Panel& panel, const ScaledPiece* pieces, std::size_t row_pieces,
                                float* sums) {
  const auto* weight = static_cast<const Weight*>(panel.values);
  const float* steps = panel.steps;
  const std::size_t length = panel.length;
  Lookahead ahead = panel.ahead;
  const ScaledPiece* const end = pieces + panel.segments;
  for (std::size_t done = 0; pieces != end; ++pieces, steps += panel_width) {
    const std::int16_t* rows[Rows];
    Ints whole[Rows][2];
#pragma GCC unroll 6
    for (std::size_t row = 0; row < Rows; ++row) {
      rows[row] = pieces[row * row_pieces].values;
      whole[row][0] = whole[row][1] = Ints{};
    }
    std::size_t at = 0;
    do {
#pragma GCC unroll 4
      for (std::size_t pair = 0; pair < 8; pair += 2, weight += 2 * panel_width) {
        ahead.advance();
        const Ints left = load_pairs(weight);
        const Ints right = load_pairs(weight + panel_width);
#pragma GCC unroll 6
        for (std::size_t row = 0; row < Rows; ++row) {
          std::int32_t two = 0;
          std::memcpy(&two, rows[row] + at + pair, sizeof two);
          add_products(whole[row], Ints{} + two, left, right);
        }
      }
    } while ((at += 8) < length);
    const Floats column_steps[] = {load(steps), load(steps + lanes)};
#pragma GCC unroll 6
    for (std::size_t row = 0; row < Rows; ++row) {
      const Floats step = all_of(pieces[row * row_pieces].step);
#pragma GCC unroll 2
      for (std::size_t half = 0; half < 2; ++half) {
        float* sum = sums + row * panel_width + half * lanes;
        const Floats part = __builtin_convertvector(whole[row][half], Floats) * column_steps[half];
        store(sum, done == 0 ? part * step : fused(part, step, load(sum)));
      }
    }
    if (++done == panel.summed) done = 0, sums += tile_rows * panel_width;
  }
  panel.ahead = ahead;
}

/// The scaled rows of one block, as [row][group][tap][segment].
class ScaledBlock {
 public:
  ScaledBlock(const Weights& weights, std::size_t rows)
      : weights_(weights),
        rows_(rows),
        group_pieces_(weights.taps * weights.segments.count()),
        pieces_(scratch<ScaledPiece>(rows * weights.groups * group_pieces_)) {}

  [[nodiscard]] ScaledPiece* pieces(std::size_t row, std::size_t group = 0) const {
    return &pieces_[(row * weights_.groups + group) * group_pieces_];
  }

  /// Calls `expect(first row, rows, columns)` before each tile, and `take(sums, ...)` after it.
  /// `sums` has `Parts` blocks of [tile_rows][panel_width], among which the taps are shared.
  template <std::size_t Parts, class Expect, class Take>
  void multiply(Share panels, Expect expect, Take take) const {
    const std::size_t weight_bytes = weights_.is_bytes ? 1 : 2;
    const std::size_t panel_bytes = weights_.depth() * panel_width * weight_bytes;
    const std::size_t tiles = divided_up(rows_, tile_rows);
    const std::size_t stride = divided_up(2 * panel_width * weight_bytes, tiles);
    // Bytes that many tiles will read are widened once.
    const bool widens = weights_.is_bytes && tiles > 3;
    const auto wide = scratch<std::int16_t>(widens ? panel_bytes : 0);
    const std::size_t group_panels = divided_up(weights_.columns, panel_width);
    const auto summer = [&](std::size_t rows) {
      return with_rows(rows, [&]<std::size_t Rows>() {
        return weights_.is_bytes && !widens ? sum_tile<Rows, std::int8_t>
                                            : sum_tile<Rows, std::int16_t>;
      });
    };
    const auto sum_whole = summer(tile_rows);
    const auto sum_rest = summer(rows_ % tile_rows);
    alignas(64) std::array<float, Parts * tile_rows * panel_width> sums;
    for (std::size_t number = panels.first; number < panels.end; ++number) {
      const std::size_t group = number / group_panels;
      const std::size_t column = number % group_panels * panel_width;
      const Columns columns{group * weights_.columns + column,
                            std::min(panel_width, weights_.columns - column),
                            weights_.groups * weights_.columns};
      const auto* values = static_cast<const std::byte*>(weights_.values) + number * panel_bytes;
      if (widens)
        std::copy_n(reinterpret_cast<const std::int8_t*>(values), panel_bytes, wide.get());
      Panel panel{.values = widens ? static_cast<const void*>(wide.get()) : values,
                  .steps = weights_.steps + number * group_pieces_ * panel_width,
                  .length = weights_.segments.length,
                  .segments = group_pieces_,
                  .summed = group_pieces_ / Parts,
                  .ahead = {reinterpret_cast<std::uintptr_t>(values + panel_bytes), stride}};
      for (std::size_t row = 0; row < rows_; row += tile_rows) {
        const std::size_t count = std::min(tile_rows, rows_ - row);
        const auto sum = count == tile_rows ? sum_whole : sum_rest;
        expect(row, count, columns);
        sum(panel, pieces(row, group), weights_.groups * group_pieces_, sums.data());
        take(sums.data(), row, count, columns);
      }
    }
  }

  /// `first` is the result's row for the block's first.
  void multiply_into(const Result& result, std::size_t first, Share panels) const {
    // A short tile would still wait for its own lines, so it asks for those of the next panel.
    const auto expect = [&](std::size_t row, std::size_t count, Columns columns) {
      columns.first += panel_width;
      if (columns.first >= columns.of) columns.first = 0, row += rows_;
      expect_result(first + row, count, columns, result);
    };
    multiply<1>(panels, expect,
                [&](const float* sums, std::size_t row, std::size_t count, Columns columns) {
                  finish(sums, first + row, count, columns, result);
                });
  }

 private:
  Weights weights_;
  std::size_t rows_;
  std::size_t group_pieces_;
  std::unique_ptr<ScaledPiece[]> pieces_;
};

/// Room for scaled rows, which do not lie a power of two apart, since they would share cache sets.
class Shelf {
 public:
  Shelf(std::size_t rows, std::size_t row_values)
      : stride_(row_values % 256 == 0 ? row_values + 32 : row_values),
        values_(scratch<std::int16_t>(rows * stride_)) {}

  [[nodiscard]] std::int16_t* row(std::size_t index) const { return &values_[index * stride_]; }
  [[nodiscard]] std::size_t stride() const { return stride_; }

 private:
  std::size_t stride_;
  std::unique_ptr<std::int16_t[]> values_;
};

inline std::size_t scaled_values(const Segments& segments) {
  return segments.count() * segments.stride();
}

/// A block's rows stay in the second cache while the weights pass by. Weights that fit there too
/// cost nothing to read again, and then a small block keeps the result's lines near as well.
inline Workload work_of(std::size_t rows, const Weights& weights) {
  constexpr std::size_t cached_values = 100'000;
  constexpr std::size_t nearest_values = 8'000;
  const std::size_t cost = weights.depth() * weights.panels() * panel_width;
  const std::size_t row_values = weights.groups * weights.depth() + 2 * weights.columns;
  const std::size_t most = cost <= cached_values
                               ? std::max<std::size_t>(nearest_values / row_values, 24)
                               : std::max<std::size_t>(cached_values / weights.depth(), 60);
  return {.rows = rows, .most_rows = most, .row_cost = cost, .panels = weights.panels()};
}

inline void multiply(const Operand& input, const Weights& weights, const Result& result,
                     const Workers& workers) {
  const Segments& segments = weights.segments;
  const std::size_t count = segments.count();
  share_out(work_of(input.count, weights), workers, [&](Share rows, Share panels) {
    const ScaledBlock block(weights, rows.size());
    const Shelf shelf(input.scaled ? 0 : rows.size(), scaled_values(segments));
    if (input.scaled) {
      ScaledPiece* piece = block.pieces(0);
      for (std::size_t at = rows.first * count; at < rows.end * count; ++at) {
        *piece++ = {input.scaled + at * segments.stride(), input.steps[at]};
      }
    } else {
      scale({input.values + rows.first * segments.width, shelf.row(0), block.pieces(0), rows.size(),
             segments.width, shelf.stride(), count},
            segments);
    }
    block.multiply_into(result, rows.first, panels);
  });
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
