#include "inputs/table/number.h"

#include <cmath>
#include <concepts>
#include <limits>
#include <utility>

namespace torchcdk {
namespace {

template <class To, class From>
bool fits(From value) {
  if constexpr (std::same_as<To, bool>) {
    return value == 0 || value == 1;
  } else if constexpr (!std::integral<To>) {
    return !std::isinf(static_cast<double>(static_cast<To>(value))) ||
           std::isinf(static_cast<double>(value));
  } else if constexpr (std::integral<From>) {
    return std::in_range<To>(value);
  } else {
    return value == std::trunc(value) && value >= -0x1p63 && value < 0x1p63 &&
           std::in_range<To>(static_cast<std::int64_t>(value));
  }
}

}  // namespace

bool fits_type(double value, DType type) {
  return visit_dtype(type, [&]<class To>(To) { return fits<To>(value); });
}

bool store(Number number, const Tensor& tensor, std::size_t index) {
  return visit_dtype(tensor.type(), [&]<class To>(To) {
    return std::visit(
        [&](auto value) {
          if (!fits<To>(value)) return false;
          tensor.values<To>()[index] = static_cast<To>(value);
          return true;
        },
        number);
  });
}

std::string misfit(DType type) {
  const auto range = visit_dtype(type, []<class T>(T) -> std::string {
    if constexpr (std::same_as<T, bool>) {
      return ", which holds true, false, 1 and 0";
    } else if constexpr (std::integral<T>) {
      return ", which holds whole numbers from " + std::to_string(std::numeric_limits<T>::min()) +
             " to " + std::to_string(std::numeric_limits<T>::max());
    } else {
      return "";
    }
  });
  return "does not fit the type " + std::string(name_of(type)) + range;
}

}  // namespace torchcdk
