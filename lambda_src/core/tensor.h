#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace torchcdk {

enum class DType : std::uint8_t { boolean, u8, i8, i16, i32, i64, f16, f32, f64 };

using Half = _Float16;
using Shape = std::vector<std::int64_t>;

/// Calls `visitor(T{})`, where T is the C++ type of one element.
template <class Visitor>
decltype(auto) visit_dtype(DType type, const Visitor& visitor) {
  switch (type) {
    case DType::boolean:
      return visitor(bool{});
    case DType::u8:
      return visitor(std::uint8_t{});
    case DType::i8:
      return visitor(std::int8_t{});
    case DType::i16:
      return visitor(std::int16_t{});
    case DType::i32:
      return visitor(std::int32_t{});
    case DType::i64:
      return visitor(std::int64_t{});
    case DType::f16:
      return visitor(Half{});
    case DType::f32:
      return visitor(float{});
    case DType::f64:
      break;
  }
  return visitor(double{});
}

/// The type as a settings file spells it: "byte", "long", "float" and so on.
std::string_view name_of(DType type);
/// The inverse of `name_of`. Throws `std::invalid_argument`.
DType dtype_named(std::string_view name);
std::size_t size_of(DType type);
bool is_floating(DType type);

/// Such as "[1, 3, 224, 224]".
std::string to_string(const Shape& shape);
/// Throws `too_large` if the product overflows.
std::size_t element_count(const Shape& shape);

/// A dense row-major array that belongs to no engine. Copies share their memory.
class Tensor {
 public:
  Tensor() = default;
  /// Allocates without filling. Throws `too_large` first if that is past `limits::tensor_bytes`.
  Tensor(DType type, Shape shape);
  /// Wraps memory that `data` keeps alive, such as an engine's own output.
  Tensor(DType type, Shape shape, std::shared_ptr<std::byte> data);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return {data_.get(), size_ * size_of(type_)}; }

  /// T must be the C++ type of `type()`.
  template <class T>
  [[nodiscard]] std::span<T> values() const {
    return {reinterpret_cast<T*>(data_.get()), size_};
  }

  /// The same memory under another shape of the same size.
  [[nodiscard]] Tensor reshaped(Shape shape) const;
  /// A view of `count` entries of the first axis.
  [[nodiscard]] Tensor rows(std::int64_t first, std::int64_t count) const;
  /// Converts as PyTorch's `Tensor.to` does. Shares memory if the type is already right.
  [[nodiscard]] Tensor to(DType type) const;

 private:
  DType type_ = DType::f32;
  Shape shape_{0};
  std::size_t size_ = 0;
  std::shared_ptr<std::byte> data_;
};

using Tensors = std::vector<Tensor>;

/// Joins tensors that differ only in their first axis.
Tensor concatenate(std::span<const Tensor> parts);

}  // namespace torchcdk
