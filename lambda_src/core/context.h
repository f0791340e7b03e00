#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace torchcdk {

using Milliseconds = std::chrono::duration<double, std::milli>;

/// What one invocation knows about itself, and the time it has spent in each stage.
struct Context {
  std::string request_id;
  std::chrono::system_clock::time_point deadline = std::chrono::system_clock::time_point::max();
  Milliseconds preprocess{};
  Milliseconds inference{};
  Milliseconds postprocess{};
  /// The tokens of all the rows that a text model was given, special ones included.
  std::size_t tokens = 0;
  /// Whether a request, or any item of one, ended in a ModelError.
  bool model_failed = false;
  /// Whether the reply is for TorchServe's `/predictions/NAME`.
  bool for_torchserve = false;
  /// Whether replies leave `truncated` out, as those of other servers' routes do.
  bool hides_cuts = false;

  [[nodiscard]] Milliseconds time_left() const {
    return deadline - std::chrono::system_clock::now();
  }
};

/// Adds its own lifetime to a total.
class StageTimer {
 public:
  explicit StageTimer(Milliseconds& total) : total_(&total) {}
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;
  ~StageTimer() { *total_ += std::chrono::steady_clock::now() - start_; }

 private:
  Milliseconds* total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace torchcdk
