#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/error.h"
#include "handler/handler.h"

namespace torchcdk::fakes {

/// Gives back its inputs, as outputs "0", "1" and so on. It raises if any value is 13.
class EchoEngine : public Engine {
 public:
  [[nodiscard]] std::string_view name() const override { return "echo"; }
  [[nodiscard]] std::string version() const override { return "1"; }

  ModelOutputs forward(const Tensors& inputs) override {
    passes.push_back(inputs.at(0).shape());
    ModelOutputs outputs;
    for (const auto& input : inputs) {
      const Tensor values = input.to(DType::f64);
      if (std::ranges::count(values.values<double>(), 13) > 0) throw std::runtime_error("unlucky");
      outputs.push_back({std::to_string(outputs.size()), input});
    }
    return outputs;
  }

  Tensor apply(std::string_view, std::span<const Operation>, const Tensor& tensor) override {
    return tensor;
  }
  Tensors gradients(const Tensors&, std::string_view, std::int64_t) override {
    throw std::runtime_error("no gradients");
  }
  void start_profile() override {}
  std::vector<OperatorCost> finish_profile(const std::filesystem::path&) override { return {}; }

  /// The first input's shape in each forward pass.
  std::vector<Shape> passes;
};

/// A handler's spec that echoes `input` as the nested field "output".
inline Spec echo_spec(Input input = {.name = "data", .type = DType::f32, .shape = {-1, 2}}) {
  return {.model = "/no/such/model.ptc",
          .engine = [](const Manifest&, const EngineOptions&) -> std::unique_ptr<Engine> {
            return std::make_unique<EchoEngine>();
          },
          .inputs = {std::move(input)},
          .outputs = {{.name = "output", .form = Form::nested}}};
}

/// A table task's spec that echoes `age` and the index of `plan`, and keeps `id`. Both have a fill.
inline Spec table_spec() {
  Spec spec = echo_spec();
  spec.table = std::make_shared<const Table>(R"({"names":["age","plan","id"],"keep":[2],"inputs":[
    {"type":"float","shape":[1,2],"columns":[{"name":0,"fill":30,"mean":0,"stddev":1},
      {"name":1,"fill":0,"mean":0,"stddev":1,"exact":{"A":0,"B":1},"folded":{},"numbered":[],
       "ignores_unknown":true,"is_one_hot":false,"width":1}]}]})");
  return spec;
}

/// "Type: message" of the Error that `action` throws, or "" if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.type()) + ": " + error.what();
  }
  return "";
}

}  // namespace torchcdk::fakes
