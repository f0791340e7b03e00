#pragma once

#include <c10/core/CPUAllocator.h>

#include <new>

#include "core/error.h"
#include "core/memory.h"
#include "core/stoppable.h"

namespace torchcdk {

/// PyTorch's own allocator, which ends a pass that is out of memory or of time.
class GuardedTorchAllocator final : public c10::Allocator {
 public:
  static void install() {
    static GuardedTorchAllocator allocator;
    c10::SetCPUAllocator(&allocator, /*priority=*/1);
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    if (PassDeadline::has_passed()) throw Error(ErrorKind::timeout, "The model ran out of time.");
    if (!has_room(bytes)) throw std::bad_alloc();
    c10::DataPtr block = inner_->allocate(bytes);
    make_resident(block.get(), bytes);
    return block;
  }

  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return inner_->raw_deleter(); }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    inner_->copy_data(to, from, bytes);
  }

 private:
  c10::Allocator* inner_ = c10::GetDefaultCPUAllocator();
};

}  // namespace torchcdk
