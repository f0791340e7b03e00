#pragma once

#include <bits/chrono.h>

#include <atomic>
#include <cstddef>

namespace torchcdk {

/// While one lives, this thread's work may be ended by an exception: from `keep_to_deadline` once
/// `end` has passed, and from an allocation of any size once the memory is full. One may hold
/// another, and the earlier end counts.
class StoppableWork {
 public:
  using Time = std::chrono::system_clock::time_point;

  explicit StoppableWork(Time end);
  StoppableWork(const StoppableWork&) = delete;
  StoppableWork& operator=(const StoppableWork&) = delete;
  ~StoppableWork();

  [[nodiscard]] static bool is_running();
  [[nodiscard]] static Time end();
  /// Throws `timeout` if the end has passed.
  static void check();

 private:
  Time end_;
  const StoppableWork* outer_;
};

/// For each loop whose length a request decides. `work` is about the bytes or values that were
/// handled since the last call. The clock is read only now and then, so a call costs an addition.
inline void keep_to_deadline(std::size_t work) {
  constexpr std::size_t work_between_looks = 16384;
  constinit static thread_local std::size_t done = 0;
  done += work;
  if (done < work_between_looks) return;
  done = 0;
  StoppableWork::check();
}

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
  /// Brings it forward to the past, if less than `margin` is left.
  static void end_within(Time::duration margin) {
    if (Time::clock::now() + margin > current().load()) current() = Time::min();
  }

 private:
  static std::atomic<Time>& current() {
    constinit static std::atomic<Time> time = Time::max();
    return time;
  }
};

}  // namespace torchcdk
