#pragma once

#include "kernels/generic/standard.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// With two vectors of sums each, these rows fill AVX2's registers.
inline constexpr std::size_t tile_rows = 6;

/// Gives `use.operator()<rows>()`, for one to `tile_rows` rows.
template <std::size_t Most = tile_rows, class Use>
auto with_rows(std::size_t rows, Use use) {
  if constexpr (Most > 1) {
    if (rows < Most) return with_rows<Most - 1>(rows, use);
  }
  return use.template operator()<Most>();
}

struct Share {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
};

inline Share share_of(std::size_t count, std::size_t share, std::size_t shares) {
  return {count * share / shares, count * (share + 1) / shares};
}

struct Workload {
  std::size_t rows = 0;
  std::size_t most_rows = 0;  ///< in one block
  std::size_t row_cost = 0;   ///< in multiplications
  std::size_t panels = 1;
};

/// Calls `use` with blocks of rows and ranges of panels that cover the work once.
///
/// A block is prepared by each worker that takes a part of it. So panels are shared out only where
/// the blocks are too few, and then each worker also reads just its own weights.
inline void share_out(const Workload& work, const Workers& workers,
                      const std::function<void(Share rows, Share panels)>& use) {
  if (work.rows == 0 || work.panels == 0) return;
  constexpr std::size_t cost_worth_sharing = 200'000;
  const std::size_t count = work.rows * work.row_cost < cost_worth_sharing ? 1 : workers.count;
  const std::size_t tiles = divided_up(work.rows, tile_rows);
  std::size_t blocks = divided_up(tiles, divided_up(work.most_rows, tile_rows));
  if (blocks > count || work.panels < count) {
    blocks = std::min(divided_up(blocks, count) * count, tiles);
  }
  const std::size_t shares = std::min(count / std::gcd(blocks, count), work.panels);
  const auto job = [&](std::size_t number) {
    const Share own = share_of(tiles, number / shares, blocks);
    use({own.first * tile_rows, std::min(own.end * tile_rows, work.rows)},
        share_of(work.panels, number % shares, shares));
  };
  if (count > 1) return workers.run(blocks * shares, job);
  for (std::size_t number = 0; number < blocks; ++number) job(number);
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
