#pragma once

#include "kernels/generic/attention.h"
#include "kernels/generic/channelwise.h"
#include "kernels/generic/convolution.h"
#include "kernels/generic/norm.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

inline constexpr Kernels all{.multiply = multiply,
                             .convolve = convolve,
                             .convolve_depthwise = convolve_depthwise,
                             .pool_largest = pool_largest,
                             .pool_mean = pool_mean,
                             .normalise = normalise,
                             .attend = attend,
                             .activate = activate};

}  // namespace torchcdk::kernels::TORCHCDK_CPU
