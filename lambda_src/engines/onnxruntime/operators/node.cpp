#include "engines/onnxruntime/operators/node.h"

#include <exception>
#include <mutex>
#include <numeric>
#include <stdexcept>

namespace torchcdk {
namespace {

/// An exception must not leave a pool's thread, so it is thrown again once all are done.
void run_in_pool(const Ort::KernelContext& context, std::size_t count,
                 const kernels::Workers::Job& job) {
  struct Shared {
    const kernels::Workers::Job* job;
    std::once_flag first;
    std::exception_ptr error;
  } shared{&job, {}, {}};
  const auto one = [](void* data, std::size_t number) {
    auto& all = *static_cast<Shared*>(data);
    try {
      (*all.job)(number);
    } catch (...) {
      std::call_once(all.first, [&] { all.error = std::current_exception(); });
    }
  };
  context.ParallelFor(one, count, 0, &shared);
  if (shared.error) std::rethrow_exception(shared.error);
}

}  // namespace

std::size_t count_of(std::span<const std::int64_t> sizes) {
  return static_cast<std::size_t>(
      std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies()));
}

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::invalid_argument(otherwise);
}

NodeRun::NodeRun(OrtKernelContext* context, std::size_t threads)
    : context_(context),
      workers_{threads, [this](std::size_t count, const kernels::Workers::Job& job) {
                 run_in_pool(context_, count, job);
               }} {}

NodeRun::Argument NodeRun::input(std::size_t index) const {
  if (index >= context_.GetInputCount()) return {};
  const Ort::ConstValue value = context_.GetInput(index);
  if (value == nullptr) return {};
  const auto info = value.GetTensorTypeAndShapeInfo();
  return {.data = value.GetTensorRawData(),
          .sizes = info.GetShape(),
          .is_given = true,
          .is_bytes = info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8};
}

}  // namespace torchcdk
