// Holds every large C++ allocation of a function against its memory size. Only functions link
// this, since the sanitizers have their own.

#include <cstdlib>
#include <new>

#include "core/memory.h"

// NOLINTBEGIN(cppcoreguidelines-no-malloc)
void* operator new(std::size_t bytes) {
  constexpr std::size_t uncounted = 4096;
  void* block = bytes < uncounted || torchcdk::has_room(bytes) ? std::malloc(bytes) : nullptr;
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
// NOLINTEND(cppcoreguidelines-no-malloc)
