// Holds a function's C++ allocations against its memory size. Only functions link this, since the
// sanitizers have their own. In a forward pass the engine's allocator does that instead, because
// an exception inside one of its parallel loops would end the process.

#include <cstdlib>
#include <exception>
#include <new>
#include <utility>

#include "core/memory.h"
#include "core/stoppable.h"

namespace {

using namespace torchcdk;

/// Small blocks are summed first, so that most cost an addition. They are refused only where an
/// exception is expected: not on a library's own threads, and not while one is under way.
bool may_take(std::size_t bytes) {
  constexpr std::size_t small_block = 4096;
  constexpr std::size_t bookkeeping = 16;  // of malloc, for each block
  constexpr std::size_t sum_worth_asking = 65536;
  constinit static thread_local std::size_t sum = 0;
  if (bytes < small_block) {
    sum += bytes + bookkeeping;
    if (sum < sum_worth_asking) return true;
    bytes = std::exchange(sum, 0);
    if (!StoppableWork::is_running() || std::uncaught_exceptions() > 0) return true;
  }
  return PassDeadline::is_running() || has_room(bytes);
}

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc)
void* operator new(std::size_t bytes) {
  void* block = may_take(bytes) ? std::malloc(bytes) : nullptr;
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
// NOLINTEND(cppcoreguidelines-no-malloc)
