#pragma once

#include "kernels/generic/standard.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

inline Floats all_of(float value) {
  return Floats{value, value, value, value, value, value, value, value};
}

inline Floats load(const float* from) {
  Floats values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

inline Ints load_pairs(const std::int16_t* from) {
  Ints values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

inline void store(float* to, Floats values) { std::memcpy(to, &values, sizeof values); }

/// No more than `count` values, and then zeros.
inline Floats load(const float* from, std::size_t count) {
  if (count >= lanes) [[likely]] {
    return load(from);
  }
  std::array<float, lanes> some{};
  std::copy_n(from, count, some.begin());
  return load(some.data());
}

inline void store(float* to, Floats values, std::size_t count) {
  if (count >= lanes) [[likely]] {
    return store(to, values);
  }
  std::array<float, lanes> all{};
  store(all.data(), values);
  std::copy_n(all.begin(), count, to);
}

/// Every lane gets what `join` makes of them all.
template <class Join>
Floats across_lanes(Floats values, Join join) {
  values = join(values, __builtin_shufflevector(values, values, 4, 5, 6, 7, 0, 1, 2, 3));
  values = join(values, __builtin_shufflevector(values, values, 2, 3, 0, 1, 6, 7, 4, 5));
  return join(values, __builtin_shufflevector(values, values, 1, 0, 3, 2, 5, 4, 7, 6));
}

inline Floats added(Floats a, Floats b) { return a + b; }
inline float total(Floats values) { return across_lanes(values, added)[0]; }

/// Coefficients go from the constant up.
template <class... Higher>
Floats polynomial(Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return all_of(constant);
  } else {
    return fused(polynomial(x, higher...), x, all_of(constant));
  }
}

/// 2^x within 2e-7 of itself, for x up to 127. It is exactly 0 below -127, and keeps NaN.
inline Floats two_to_the(Floats x) {
  x = larger(all_of(-127), x);
  const Floats shift = all_of(0x1.8p23F + 127);
  const Floats shifted = x + shift;  // its last bits are the nearest whole power, as an exponent
  const Floats rest = x - (shifted - shift);
  return Floats(Ints(shifted) << 23) * polynomial(rest, 1, 0.693146978F, 0.240222421F,
                                                  0.0555073374F, 0.00967151266F, 0.00132647269F);
}

inline constexpr float log2_of_e = 1.44269504F;

/// It takes a number, since it may go past an array's end, which a pointer must not.
inline void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-*)
}

template <class T>
auto scratch(std::size_t count) {
  return std::make_unique_for_overwrite<T[]>(count);
}

}  // namespace torchcdk::kernels::TORCHCDK_CPU
