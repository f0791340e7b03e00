#include "engines/libtorch/operations.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <string>
#include <variant>

#include "core/error.h"
#include "engines/libtorch/interop.h"

namespace torchcdk {
namespace {

[[noreturn]] void refuse(const Operation& operation, const std::string& problem) {
  throw model_error("The operation \"" + operation.name + "\" " + problem + ".");
}

c10::OperatorHandle find_operator(const Operation& operation) {
  const std::size_t dot = operation.name.find('.');
  const std::string overload = dot == std::string::npos ? "" : operation.name.substr(dot + 1);
  const auto handle =
      c10::Dispatcher::singleton().findSchema({"aten::" + operation.name.substr(0, dot), overload});
  if (!handle) refuse(operation, "is not an operator of this libtorch");
  return *handle;
}

struct Boxer {
  c10::IValue operator()(std::nullptr_t) const { return {}; }
  c10::IValue operator()(DType type) const { return to_torch(type); }
  c10::IValue operator()(const auto& value) const { return value; }
};

c10::IValue box(const Argument& argument, const c10::Argument& parameter) {
  c10::IValue value = std::visit(Boxer{}, argument);
  if (value.isNone() && parameter.default_value() &&
      parameter.type()->kind() != c10::TypeKind::OptionalType) {
    return *parameter.default_value();
  }
  if (value.isScalar() && parameter.type()->kind() == c10::TypeKind::TensorType) {
    return at::native::wrapped_scalar_tensor(value.toScalar());
  }
  return value;
}

}  // namespace

at::Tensor call_operation(const Operation& operation, const at::Tensor& tensor) {
  const c10::OperatorHandle handle = find_operator(operation);
  const c10::FunctionSchema& schema = handle.schema();
  if (operation.arguments.size() >= schema.arguments().size()) {
    refuse(operation, "was given too many arguments");
  }

  torch::jit::Stack stack{schema.is_mutable() ? tensor.clone() : tensor};
  for (const Argument& argument : operation.arguments) {
    stack.push_back(box(argument, schema.arguments()[stack.size()]));
  }
  schema.checkAndNormalizeInputs(stack);
  handle.callBoxed(stack);

  const NamedTensors results = stack.empty() ? NamedTensors{} : flatten(stack.front());
  if (results.empty()) refuse(operation, "gave no tensor");
  return results.front().second;
}

}  // namespace torchcdk
