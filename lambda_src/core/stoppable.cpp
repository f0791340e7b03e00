#include "core/stoppable.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace torchcdk {
namespace {

const StoppableWork*& innermost_work() {
  constinit static thread_local const StoppableWork* work = nullptr;
  return work;
}

}  // namespace

StoppableWork::StoppableWork(Time end)
    : end_(std::min(end, StoppableWork::end())), outer_(std::exchange(innermost_work(), this)) {}

StoppableWork::~StoppableWork() { innermost_work() = outer_; }

bool StoppableWork::is_running() { return innermost_work() != nullptr; }

StoppableWork::Time StoppableWork::end() {
  return is_running() ? innermost_work()->end_ : Time::max();
}

void StoppableWork::check() {
  if (Time::clock::now() <= end()) return;
  throw Error(ErrorKind::timeout,
              "The work before or after the model did not finish within the function's timeout. "
              "Send less, or raise the timeout or the memory size, which buys more CPU.");
}

}  // namespace torchcdk
