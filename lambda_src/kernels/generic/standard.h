#pragma once

// The other headers here are compiled once for each kind of CPU, in the namespace TORCHCDK_CPU.
// These come before the CPU is chosen, so that nothing of AVX2 gets into code that others share.

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/kernels.h"

namespace torchcdk::kernels {

inline constexpr std::size_t lanes = 8;
using Floats = float __attribute__((vector_size(32)));
using Ints = std::int32_t __attribute__((vector_size(32)));

}  // namespace torchcdk::kernels
