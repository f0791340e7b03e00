#include "core/tensor.h"

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "core/limits.h"
#include "core/memory.h"

namespace torchcdk {
namespace {

constexpr std::array<std::string_view, 9> dtype_names{"bool", "byte", "char",  "short", "int",
                                                      "long", "half", "float", "double"};

// What both engines' vector code expects.
constexpr std::size_t alignment = 64;

// Aligned by hand, because glibc's aligned allocation fragments the heap over many requests.
std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  static std::mutex mutex;  // else two threads could each be granted the same free memory
  const std::scoped_lock lock(mutex);
  std::size_t space = bytes + alignment;
  auto block = std::make_shared_for_overwrite<std::byte[]>(space);
  void* start = block.get();
  std::align(alignment, bytes, start, space);
  make_resident(start, bytes);
  return {block, static_cast<std::byte*>(start)};
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    // Out of range this is undefined in C++; the lowest value is what x86, and so PyTorch, gives.
    const auto real = static_cast<double>(value);
    const bool fits = real >= -0x1p63 && real < 0x1p63;
    return static_cast<To>(fits ? static_cast<std::int64_t>(real)
                                : std::numeric_limits<std::int64_t>::min());
  } else if constexpr (std::is_same_v<To, Half>) {
    return static_cast<Half>(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

std::string_view name_of(DType type) { return dtype_names.at(static_cast<std::size_t>(type)); }

DType dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(dtype_names, name);
  if (found == dtype_names.end())
    throw std::invalid_argument("No type is named " + std::string(name));
  return static_cast<DType>(found - dtype_names.begin());
}

std::size_t size_of(DType type) {
  return visit_dtype(type, [](auto element) { return sizeof element; });
}

bool is_floating(DType type) {
  return type == DType::f16 || type == DType::f32 || type == DType::f64;
}

std::string to_string(const Shape& shape) {
  return "[" + join(shape, ", ", [](std::int64_t size) { return std::to_string(size); }) + "]";
}

std::size_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const auto size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) {
      throw too_large("No tensor can have the shape " + to_string(shape) + ".");
    }
  }
  return static_cast<std::size_t>(count);
}

Tensor::Tensor(DType type, Shape shape) : Tensor(type, std::move(shape), nullptr) {
  if (size_ > limits::tensor_bytes() / size_of(type)) {
    throw too_large("A " + std::string(name_of(type)) + " tensor of shape " + to_string(shape_) +
                    " is past the limit of " + std::to_string(limits::tensor_bytes()) +
                    " bytes, a quarter of the function's memory.");
  }
  data_ = allocate(size_ * size_of(type));
}

Tensor::Tensor(DType type, Shape shape, std::shared_ptr<std::byte> data)
    : type_(type), shape_(std::move(shape)), size_(element_count(shape_)), data_(std::move(data)) {}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) {
    throw std::invalid_argument("Cannot reshape " + to_string(shape_) + " to " + to_string(shape));
  }
  return {type_, std::move(shape), data_};
}

Tensor Tensor::rows(std::int64_t first, std::int64_t count) const {
  if (shape_.empty() || first < 0 || count < 0 || count > shape_[0] - first) {
    throw std::out_of_range("Those rows lie outside a tensor of shape " + to_string(shape_));
  }
  Shape shape = shape_;
  shape[0] = first;
  std::byte* start = data_.get() + element_count(shape) * size_of(type_);
  shape[0] = count;
  return {type_, std::move(shape), {data_, start}};
}

Tensor Tensor::to(DType type) const {
  if (type == type_) return *this;
  Tensor result(type, shape_);
  visit_dtype(type_, [&]<class From>(From) {
    visit_dtype(type, [&]<class To>(To) {
      std::ranges::transform(values<From>(), result.values<To>().begin(),
                             [](From value) { return convert<To>(value); });
    });
  });
  return result;
}

Tensor concatenate(std::span<const Tensor> parts) {
  if (parts.size() == 1) return parts.front();
  Shape shape = parts.front().shape();
  for (const auto& part : parts.subspan(1)) shape.at(0) += part.shape().at(0);
  Tensor whole(parts.front().type(), std::move(shape));
  auto out = whole.bytes().begin();
  for (const auto& part : parts) {
    if (std::ssize(part.bytes()) > whole.bytes().end() - out) {
      throw std::invalid_argument("Cannot join tensors of different shapes or types");
    }
    out = std::ranges::copy(part.bytes(), out).out;
  }
  return whole;
}

}  // namespace torchcdk
