#pragma once

#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace torchcdk {

/// The kernels, as the operators of the domain "torchcdk". It must outlive the sessions that use
/// it. Stored layers name these operators, so their inputs and attributes can only be added to.
class Operators {
 public:
  /// `threads` is the size of those sessions' pools.
  explicit Operators(std::size_t threads);

  [[nodiscard]] OrtCustomOpDomain* domain() const { return domain_; }

 private:
  std::vector<std::shared_ptr<OrtCustomOp>> operators_;
  Ort::CustomOpDomain domain_{"torchcdk"};
};

}  // namespace torchcdk
