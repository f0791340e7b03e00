#include "kernels/generic/standard.h"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma")
#endif

#define TORCHCDK_CPU avx2
namespace torchcdk::kernels::avx2 {

inline Floats fused(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
inline Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Ints rounded(Floats a) { return Ints(_mm256_cvtps_epi32(a)); }

inline Ints narrowed(Ints low, Ints high) {
  return Ints(_mm256_permute4x64_epi64(_mm256_packs_epi32(__m256i(low), __m256i(high)), 0xD8));
}

inline Ints load_pairs(const std::int8_t* from) {
  return Ints(_mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

/// With intrinsics the compiler puts the additions off, and runs out of registers. This order is
/// also a tenth faster on Zen 4 than each product followed by its addition.
inline void add_products(Ints (&sums)[2], Ints row, Ints left, Ints right) {
  Ints products;
  asm("vpmaddwd %4, %3, %2\n\t"
      "vpmaddwd %5, %3, %3\n\t"
      "vpaddd %2, %0, %0\n\t"
      "vpaddd %3, %1, %1"
      : "+&x"(sums[0]), "+&x"(sums[1]), "=&x"(products), "+&x"(row)
      : "x"(left), "x"(right));
}

}  // namespace torchcdk::kernels::avx2

#include "kernels/generic/all.h"

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

const torchcdk::kernels::Kernels& torchcdk::kernels::with_avx2() { return avx2::all; }
