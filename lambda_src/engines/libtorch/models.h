#pragma once

#include <dlfcn.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <string>
#include <vector>

#include "core/absent.h"
#include "core/error.h"
#include "engines/libtorch/interop.h"
#include "engines/libtorch/loops.h"
#include "engines/manifest.h"

// The two kinds of model that libtorch runs. They are compiled with engine.cpp, since every further
// file that includes these headers adds much to a first build.

namespace torchcdk {

class ScriptedModel {
 public:
  static constexpr bool has_gradients = true;

  ScriptedModel(const Manifest& manifest, bool optimize)
      : module_(load(manifest)), forward_(module_.get_method("forward")), optimize_(optimize) {
    for (const ArgumentFeed& feed : manifest.fit.feeds) positions_.push_back(feed.position);
    if (std::ranges::any_of(manifest.fit.feeds, &ArgumentFeed::number)) watch_loops(forward_);
  }

  NamedTensors run(const std::vector<at::Tensor>& inputs) {
    const torch::jit::GraphOptimizerEnabledGuard optimizer(optimize_);
    torch::jit::Stack arguments;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const at::Tensor& input = inputs[i];
      while (i < positions_.size() && arguments.size() < positions_[i]) {
        arguments.push_back(parameters().at(arguments.size() + 1).default_value().value());
      }
      const std::size_t place = arguments.size() + 1;
      arguments.push_back(place < parameters().size() ? argument(parameters()[place], input)
                                                      : input);
    }
    return flatten(forward_(std::move(arguments)));
  }

 private:
  static torch::jit::Module load(const Manifest& manifest) {
    const auto file = manifest.verified(manifest.model.filename().string());
    // Another model's copy of the library would register each operator again, which aborts.
    static bool has_operators = false;
    if (!manifest.operators.empty() && !has_operators) {
      has_operators = dlopen(manifest.verified(manifest.operators).c_str(), RTLD_NOW) != nullptr;
      if (!has_operators) {
        throw init_error(std::string("Cannot load the model's operators: ") + dlerror());
      }
    }
    torch::jit::Module module = torch::jit::load(file.string(), at::kCPU);
    module.eval();
    return module;
  }

  /// `self` comes first.
  [[nodiscard]] const std::vector<c10::Argument>& parameters() const {
    return forward_.function().getSchema().arguments();
  }

  static c10::IValue argument(const c10::Argument& parameter, const at::Tensor& input) {
    if (input.numel() == 0 && input.sizes() == at::IntArrayRef(absent_shape())) {
      return parameter.default_value().value_or(c10::IValue());
    }
    c10::TypePtr type = parameter.type();
    if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
    // Detectors, for one, take a batch as a list of images.
    if (*type == *c10::ListType::ofTensors()) return input.unbind(0);
    switch (type->kind()) {
      case c10::TypeKind::IntType:
        return input.item<std::int64_t>();
      case c10::TypeKind::FloatType:
        return input.item<double>();
      case c10::TypeKind::BoolType:
        return input.item<bool>();
      default:
        return input;
    }
  }

  torch::jit::Module module_;
  torch::jit::Method forward_;
  bool optimize_;
  std::vector<std::size_t> positions_;  ///< of each input, where some arguments are passed over
};

/// An AOTInductor package, unpacked at build.
class CompiledModel {
 public:
  static constexpr bool has_gradients = false;

  explicit CompiledModel(const Manifest& manifest)
      : loader_(verified_folder(manifest)), outputs_(manifest.outputs) {
    // Unasked, compiled code trusts its inputs' shapes and reads past their end.
    setenv("AOTI_RUNTIME_CHECK_INPUTS", "1", /*replace=*/1);
  }

  NamedTensors run(const std::vector<at::Tensor>& inputs) {
    NamedTensors named;
    for (at::Tensor& tensor : loader_.run(inputs)) {
      const std::size_t place = named.size();
      named.emplace_back(place < outputs_.size() ? outputs_[place].name : std::to_string(place),
                         std::move(tensor));
    }
    return named;
  }

 private:
  static std::string verified_folder(const Manifest& manifest) {
    for (const std::string& file : std::views::keys(manifest.files)) {
      static_cast<void>(manifest.verified(file));
    }
    return manifest.model.string();
  }

  torch::inductor::AOTIModelPackageLoader loader_;
  std::vector<TensorInfo> outputs_;
};

}  // namespace torchcdk
