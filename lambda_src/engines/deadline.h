#pragma once

#include <atomic>
#include <chrono>

namespace torchcdk {

/// When the forward passes must end, for as long as it lives. An engine looks at it whenever the
/// model asks for memory, which nearly every operator does.
class PassDeadline {
 public:
  using Time = std::chrono::system_clock::time_point;

  explicit PassDeadline(Time time) { current() = time; }
  PassDeadline(const PassDeadline&) = delete;
  PassDeadline& operator=(const PassDeadline&) = delete;
  ~PassDeadline() { current() = Time::max(); }

  [[nodiscard]] static bool is_running() { return current().load() != Time::max(); }
  [[nodiscard]] static bool has_passed() { return Time::clock::now() > current().load(); }

 private:
  static std::atomic<Time>& current() {
    constinit static std::atomic<Time> time = Time::max();
    return time;
  }
};

}  // namespace torchcdk
