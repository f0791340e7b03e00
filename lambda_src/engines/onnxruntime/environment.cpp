#include "engines/onnxruntime/environment.h"

#include <onnxruntime/core/session/onnxruntime_session_options_config_keys.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <vector>

#include "core/memory.h"
#include "core/stoppable.h"
#include "engines/onnxruntime/values.h"

namespace torchcdk {
namespace {

// Blocks are aligned by hand, because glibc's aligned allocation fragments the heap. The byte
// before a block says how far it was moved.
constexpr std::size_t block_alignment = 64;

void free_block(OrtAllocator* /*self*/, void* block) {
  if (block == nullptr) return;
  auto* start = static_cast<std::uint8_t*>(block);
  ::operator delete(std::prev(start, *std::prev(start)));
}

/// One node, which pads four channels to a whole block.
Ort::Model blocking_model() {
  const auto floats = [](const char* name) {
    const Ort::TensorTypeAndShapeInfo tensor(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, {1, -1, 1, 1});
    std::vector<Ort::ValueInfo> values;
    values.emplace_back(name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
    return values;
  };
  auto inputs = floats("x");
  auto outputs = floats("y");
  Ort::Node node("ReorderInput", "com.microsoft.nchwc", "block", {"x"}, {"y"});
  Ort::Graph graph;
  graph.SetInputs(inputs);
  graph.SetOutputs(outputs);
  graph.AddNode(node);
  Ort::Model model({{"", 20}, {"com.microsoft.nchwc", 1}});
  model.AddGraph(graph);
  return model;
}

}  // namespace

OnnxEnvironment& OnnxEnvironment::shared() {
  // Never destroyed, since ONNX Runtime's own statics may be gone by then.
  static auto& environment = *new OnnxEnvironment();
  return environment;
}

OnnxEnvironment::OnnxEnvironment() : OrtAllocator{} {
  version = ORT_API_VERSION;
  Alloc = Reserve = allocate;
  Free = free_block;
  Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
    return static_cast<const OnnxEnvironment*>(self)->memory_;
  };
  env_.DisableTelemetryEvents();
  env_.RegisterAllocator(this);
}

void* OnnxEnvironment::allocate(OrtAllocator* self, std::size_t bytes) {
  // An exception could leave a parallel loop half done. This stops the run at its next node.
  if (PassDeadline::has_passed()) static_cast<OnnxEnvironment*>(self)->run_.SetTerminate();
  if (!has_room(bytes)) throw std::bad_alloc();
  auto* whole = static_cast<std::uint8_t*>(::operator new(bytes + block_alignment));
  const auto moved = block_alignment - reinterpret_cast<std::uintptr_t>(whole) % block_alignment;
  whole[moved - 1] = static_cast<std::uint8_t>(moved);
  make_resident(&whole[moved], bytes);
  return &whole[moved];
}

Ort::SessionOptions OnnxEnvironment::session_options() {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  options.SetIntraOpNumThreads(1);
  options.AddConfigEntry(kOrtSessionOptionsConfigUseEnvAllocators, "1");
  options.DisableCpuMemArena();
  // A pattern is kept for every input shape ever seen, which grows without bound.
  options.DisableMemPattern();
  return options;
}

const Ort::RunOptions& OnnxEnvironment::run_options() { return run_.UnsetTerminate(); }

// The engine itself is asked, since a guess from the CPU's flags could differ from its own.
std::string_view OnnxEnvironment::cpu_class() try {
  Ort::Session session(env_, blocking_model(), session_options());
  const Tensor four(DType::f32, {1, 4, 1, 1});
  std::ranges::fill(four.values<float>(), 0);
  const Ort::Value input = to_ort(four);
  const std::array names{"x", "y"};
  const auto outputs = session.Run(run_options(), &names.front(), &input, 1, &names.back(), 1);
  const std::size_t width = outputs.front().GetTensorTypeAndShapeInfo().GetElementCount();
  return width == 8 ? "avx2" : width == 16 ? "avx512" : "other";
} catch (const Ort::Exception&) {
  return "other";
}

}  // namespace torchcdk
