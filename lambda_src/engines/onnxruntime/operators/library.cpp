// The entry of libtorchcdk_operators.so, through which Python's ONNX Runtime gets the operators.

#include <sched.h>

#include "engines/onnxruntime/operators/operators.h"

extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  // It is never freed, since ONNX Runtime may be gone by the time that this library is.
  static const auto* const operators = new torchcdk::Operators(count);
  return Ort::GetApi().AddCustomOpDomain(options, operators->domain());
}
