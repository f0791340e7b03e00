#include "engines/libtorch/interop.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/scalar_tensor.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/error.h"

namespace torchcdk {
namespace {

using TorchType = std::pair<DType, at::ScalarType>;

constexpr std::array<TorchType, 9> shared_types{{
    {DType::boolean, at::kBool},
    {DType::u8, at::kByte},
    {DType::i8, at::kChar},
    {DType::i16, at::kShort},
    {DType::i32, at::kInt},
    {DType::i64, at::kLong},
    {DType::f16, at::kHalf},
    {DType::f32, at::kFloat},
    {DType::f64, at::kDouble},
}};

DType nearest_type(at::ScalarType type) {
  const auto* found = std::ranges::find(shared_types, type, &TorchType::second);
  if (found != shared_types.end()) return found->first;
  if (at::isFloatingType(type)) return DType::f32;
  if (at::isIntegralType(type, /*includeBool=*/false)) return DType::i64;
  throw model_error(std::string("The model gave a tensor of type ") + c10::toString(type) +
                    ", which a reply cannot hold.");
}

void collect(const c10::IValue& value, const std::string& name, NamedTensors& found) {
  const auto inside = [&](const std::string& key) { return name.empty() ? key : name + "." + key; };
  const auto add = [&](at::Tensor tensor) {
    found.emplace_back(name.empty() ? "0" : name, std::move(tensor));
  };
  const auto add_each = [&](c10::ArrayRef<c10::IValue> elements) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      collect(elements[i], inside(std::to_string(i)), found);
    }
  };

  if (value.isTensor()) {
    if (value.toTensor().defined()) add(value.toTensor());
  } else if (value.isScalar()) {
    const at::Scalar number = value.toScalar();
    add(at::scalar_tensor(number, number.type()));
  } else if (value.isTuple()) {
    add_each(value.toTupleRef().elements().asArrayRef());
  } else if (value.isList()) {
    add_each(value.toListRef());
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      const c10::IValue& key = entry.key();
      collect(entry.value(), inside(key.isString() ? key.toStringRef() : c10::str(key)), found);
    }
  }
}

}  // namespace

at::ScalarType to_torch(DType type) {
  return std::ranges::find(shared_types, type, &TorchType::first)->second;
}

at::Tensor to_torch(const Tensor& tensor) {
  return at::from_blob(
      tensor.bytes().data(), tensor.shape(), [tensor](void*) {}, to_torch(tensor.type()));
}

Tensor from_torch(const at::Tensor& tensor) {
  at::Tensor dense = tensor.detach();
  if (dense.is_quantized()) dense = dense.dequantize();
  if (dense.layout() != at::kStrided) dense = dense.to_dense();
  const DType type = nearest_type(dense.scalar_type());
  const auto owner =
      std::make_shared<at::Tensor>(dense.to(to_torch(type)).resolve_neg().contiguous());
  return {type, owner->sizes().vec(), {owner, static_cast<std::byte*>(owner->data_ptr())}};
}

NamedTensors flatten(const c10::IValue& value) {
  NamedTensors found;
  collect(value, "", found);
  return found;
}

}  // namespace torchcdk
