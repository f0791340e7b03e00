#pragma once

#include "kernels/generic/vectors.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// Within 2e-7. The polynomial is a minimax fit to the logarithm of the normal distribution's tail.
inline Floats gelu(Floats x) {
  const Floats size =
      smaller(all_of(6), Floats(Ints(x) & std::numeric_limits<std::int32_t>::max()));
  const Floats tail =
      two_to_the(polynomial(size, -0.999999547F, -1.15112886F, -0.459014007F, -0.0530703944F,
                            0.00785385586F, -0.000699181551F, 2.50362493e-05F));
  return fused(-size, tail, larger(Floats{}, x));
}

/// x times the sigmoid of `of`.
inline Floats gated(Floats x, Floats of) {
  return x / (1 + two_to_the(smaller(all_of(127), of * -log2_of_e)));
}

/// Calls `use` with the activation as a function of vectors, so that its loop holds no choice.
/// Each keeps NaN.
template <class Use>
[[gnu::always_inline]] inline void with_activation(const Activation& activation, Use use) {
  const Floats alpha = all_of(activation.alpha);
  const Floats beta = all_of(activation.beta);
  switch (activation.kind) {
    using enum Activation::Kind;
    case none:
      return use([](Floats x) { return x; });
    case clip:
      return use([=](Floats x) { return smaller(beta, larger(alpha, x)); });
    case leaky:
      return use([=](Floats x) { return x < 0 ? x * alpha : x; });
    case gelu:
      return use([](Floats x) { return TORCHCDK_CPU::gelu(x); });
    case gelu_tanh:
      return use(
          [](Floats x) { return gated(x, x * polynomial(x * x, 1.59576912F, 0.0713548163F)); });
    case swish:
      return use([=](Floats x) { return gated(x, x * alpha); });
    case hardswish:
      return use([](Floats x) {
        return x * smaller(all_of(1), larger(Floats{}, polynomial(x, 0.5F, 1 / 6.0F)));
      });
  }
}

inline void activate(const Activation& activation, float* values, std::size_t count) {
  with_activation(activation, [=](auto activated) {
    for (std::size_t at = 0; at < count; at += lanes) {
      store(values + at, activated(load(values + at, count - at)), count - at);
    }
  });
}

/// Some columns of the result, no more than a panel's.
struct Columns {
  std::size_t first = 0;
  std::size_t count = 0;
  std::size_t of = 0;  ///< how many the result has
};

/// Asks for the memory that `finish` will need. The CPU cannot foresee a column of lines.
inline void expect_result(std::size_t row, std::size_t count, Columns columns,
                          const Result& result) {
  for (std::size_t n = row; n < row + count; ++n) {
    const std::size_t offset = (n * columns.of + columns.first) * sizeof(float);
    prefetch(reinterpret_cast<std::uintptr_t>(result.values) + offset);
    if (result.residual) prefetch(reinterpret_cast<std::uintptr_t>(result.residual) + offset);
  }
}

/// Takes `count` rows of `panel_width` sums into rows that lie `stride` apart.
inline void finish_panel(const float* sums, std::size_t count, const Result& to,
                         std::size_t stride) {
  const Floats left = to.bias ? load(to.bias) : Floats{};
  const Floats right = to.bias ? load(to.bias + lanes) : Floats{};
  with_activation(to.activation, [=, values = to.values, residual = to.residual](auto activated) {
    for (std::size_t n = 0, at = 0; n < count; ++n, at += stride) {
      Floats first = load(sums + n * panel_width) + left;
      Floats second = load(sums + n * panel_width + lanes) + right;
      if (residual) first += load(residual + at), second += load(residual + at + lanes);
      store(values + at, activated(first));
      store(values + at + lanes, activated(second));
    }
  });
}

/// The same for fewer columns than a panel's.
[[gnu::noinline]] inline void finish_tail(const float* sums, std::size_t count, Columns columns,
                                          const Result& to) {
  with_activation(to.activation, [&](auto activated) {
    for (std::size_t column = 0; column < columns.count; column += lanes) {
      const std::size_t left = columns.count - column;
      const Floats bias = to.bias ? load(to.bias + column, left) : Floats{};
      for (std::size_t n = 0, at = column; n < count; ++n, at += columns.of) {
        Floats sum = load(sums + n * panel_width + column) + bias;
        if (to.residual) sum += load(to.residual + at, left);
        store(to.values + at, activated(sum), left);
      }
    }
  });
}

/// Takes `count` rows of `panel_width` sums into the result's rows from `row` on.
inline void finish(const float* sums, std::size_t row, std::size_t count, Columns columns,
                   const Result& result) {
  const std::size_t start = row * columns.of + columns.first;
  const Result to{result.values + start, result.bias ? result.bias + columns.first : nullptr,
                  result.residual ? result.residual + start : nullptr, result.activation};
  if (columns.count == panel_width) return finish_panel(sums, count, to, columns.of);
  finish_tail(sums, count, columns, to);
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
