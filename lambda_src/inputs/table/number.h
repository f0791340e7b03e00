#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

#include "core/tensor.h"

namespace torchcdk {

/// A value read from a file, in a type wide enough to hold it exactly.
using Number = std::variant<std::int64_t, std::uint64_t, double>;

/// Whether the type holds the value without wrapping, truncating or overflowing.
bool fits_type(double value, DType type);

/// Sets one element, or gives false if the tensor's type would wrap, truncate or overflow.
[[nodiscard]] bool store(Number number, const Tensor& tensor, std::size_t index);

/// Such as `does not fit the type byte, which holds whole numbers from 0 to 255`.
std::string misfit(DType type);

}  // namespace torchcdk
