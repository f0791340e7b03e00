#pragma once

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <string_view>

namespace torchcdk {

/// What all graphs share. Its allocator ends a pass that is out of memory or of time.
class OnnxEnvironment : private OrtAllocator {
 public:
  /// A process can have only one, however many models it has.
  static OnnxEnvironment& shared();
  OnnxEnvironment(const OnnxEnvironment&) = delete;
  OnnxEnvironment& operator=(const OnnxEnvironment&) = delete;

  [[nodiscard]] const Ort::Env& env() const { return env_; }
  /// Those of a session that uses this allocator, and takes its graph as it is.
  [[nodiscard]] static Ort::SessionOptions session_options();
  /// For a new run.
  const Ort::RunOptions& run_options();

  /// "avx2", "avx512" or "other". ONNX Runtime lays out convolution weights in blocks whose width
  /// depends on this, and reads a file made for another width as wrong numbers, with no error.
  std::string_view cpu_class();

 private:
  OnnxEnvironment();

  static void* allocate(OrtAllocator* self, std::size_t bytes);

  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  Ort::RunOptions run_;
  // Errors reach the caller as exceptions, so ONNX Runtime need not log them too.
  Ort::Env env_{ORT_LOGGING_LEVEL_FATAL, "torchcdk"};
};

}  // namespace torchcdk
