#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.h"
#include "engines/generator.h"
#include "engines/manifest.h"

namespace torchcdk {

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;
using Argument =
    std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, DType, Integers, Reals>;

/// One call of a `torch::` function, with a tensor and then `arguments`; the rest take defaults.
/// Of a function with several results, such as `topk`, the first is kept.
struct Operation {
  /// The ATen operator, with its overload if that has a name: "argmax", "sum.dim_IntList".
  std::string name;
  std::vector<Argument> arguments;
};

/// One tensor of a model's output, named by its place in the tuples, lists and dicts around it:
/// "0" for a lone tensor, "logits" in a dict, "1.0.boxes" deeper down.
struct ModelOutput {
  std::string name;
  Tensor tensor;
};
using ModelOutputs = std::vector<ModelOutput>;

struct EngineOptions {
  bool grad = false;
  bool optimize = false;
  /// Follow what the build learned of the model: its arguments' order, types and layout, and its
  /// activation. Without this, the tensors of `preprocess` go to the model as they are.
  bool fit_to_model = false;
  /// Read a batch's requests on several threads, and pad its texts. `preprocess` must then keep no
  /// state, and give a text's ids and mask as they come.
  bool stock_steps = false;
};

struct OperatorCost {
  std::string name;
  std::int64_t calls = 0;
  double milliseconds = 0;
};

/// Runs one model. Whatever its methods throw is reported as a ModelError.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::string version() const = 0;

  /// Loads whatever was left until a request needs it.
  virtual void warm() {}

  virtual ModelOutputs forward(const Tensors& inputs) = 0;

  /// Null unless the layer holds a model that writes token by token, which has no `forward`.
  [[nodiscard]] virtual Generator* generator() { return nullptr; }

  /// Runs the operation chain of the reply field `field`, leaving `tensor` as it is.
  virtual Tensor apply(std::string_view field, std::span<const Operation> chain,
                       const Tensor& tensor) = 0;

  /// The gradient of element `target` of the output named `output`, with respect to each input.
  virtual Tensors gradients(const Tensors& inputs, std::string_view output,
                            std::int64_t target) = 0;

  virtual void start_profile() = 0;
  /// Writes a Chrome trace of all since `start_profile`, and gives each operator's own time.
  virtual std::vector<OperatorCost> finish_profile(const std::filesystem::path& trace) = 0;
};

using EngineFactory = std::unique_ptr<Engine> (*)(const Manifest&, const EngineOptions&);

// Each is defined by its own library; a function links only the one that it names.
std::unique_ptr<Engine> libtorch_engine(const Manifest& manifest, const EngineOptions& options);
std::unique_ptr<Engine> onnxruntime_engine(const Manifest& manifest, const EngineOptions& options);

}  // namespace torchcdk
