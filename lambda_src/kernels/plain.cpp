// For any x86-64, such as an emulated builder. It also says what each step of avx2.cpp means.

#include "kernels/generic/standard.h"

#define TORCHCDK_CPU plain
namespace torchcdk::kernels::plain {

using Doubles = double __attribute__((vector_size(64)));
using Shorts = std::int16_t __attribute__((vector_size(32)));
using Bytes = std::int8_t __attribute__((vector_size(16)));
using HalfOfInts = std::int32_t __attribute__((vector_size(16)));

/// A double holds the product exactly. Rounding twice changes a last bit about once in 2^29.
inline Floats fused(Floats a, Floats b, Floats c) {
  const Doubles product = __builtin_convertvector(a, Doubles) * __builtin_convertvector(b, Doubles);
  return __builtin_convertvector(product + __builtin_convertvector(c, Doubles), Floats);
}

/// These two give `b` if either is NaN.
inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }
inline Floats smaller(Floats a, Floats b) { return a < b ? a : b; }

/// To the nearest, for values below 2^22. The sum has the answer in its last bits.
inline Ints rounded(Floats a) {
  const Floats shift = Floats{} + 0x1.8p23F;
  return Ints(a + shift) - Ints(shift);
}

inline Ints narrowed(Ints low, Ints high) {
  return Ints(__builtin_shufflevector(Shorts(low), Shorts(high), 0, 2, 4, 6, 8, 10, 12, 14, 16, 18,
                                      20, 22, 24, 26, 28, 30));
}

inline Ints load_pairs(const std::int8_t* from) {
  Bytes bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return Ints(__builtin_convertvector(bytes, Shorts));
}

/// Each lane of `a` and `b` is a pair of int16, and gets the sum of their two products.
inline Ints products(Ints a, Ints b) {
  const auto low = _mm_madd_epi16(__m128i(__builtin_shufflevector(a, a, 0, 1, 2, 3)),
                                  __m128i(__builtin_shufflevector(b, b, 0, 1, 2, 3)));
  const auto high = _mm_madd_epi16(__m128i(__builtin_shufflevector(a, a, 4, 5, 6, 7)),
                                   __m128i(__builtin_shufflevector(b, b, 4, 5, 6, 7)));
  return __builtin_shufflevector(HalfOfInts(low), HalfOfInts(high), 0, 1, 2, 3, 4, 5, 6, 7);
}

inline void add_products(Ints (&sums)[2], Ints row, Ints left, Ints right) {
  sums[0] += products(row, left);
  sums[1] += products(row, right);
}

}  // namespace torchcdk::kernels::plain

#include "kernels/generic/all.h"

const torchcdk::kernels::Kernels& torchcdk::kernels::without_avx2() { return plain::all; }
