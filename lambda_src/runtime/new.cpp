// Holds every large C++ allocation of a function against its memory size. Only functions link
// this, since the sanitizers have their own. In a forward pass the engine's allocator does that
// instead, because an exception inside one of its parallel loops would end the process.

#include <cstdlib>
#include <new>

#include "core/memory.h"
#include "engines/deadline.h"

// NOLINTBEGIN(cppcoreguidelines-no-malloc)
void* operator new(std::size_t bytes) {
  constexpr std::size_t uncounted = 4096;
  const bool fits =
      bytes < uncounted || torchcdk::PassDeadline::is_running() || torchcdk::has_room(bytes);
  void* block = fits ? std::malloc(bytes) : nullptr;
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
// NOLINTEND(cppcoreguidelines-no-malloc)
