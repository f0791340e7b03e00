#pragma once

#include <malloc.h>

#include <cstddef>

namespace torchcdk {

/// The most that glibc accepts. Larger blocks are mapped, and go back to the kernel when freed.
inline constexpr int largest_heap_block = 32 * 1024 * 1024;

/// Runs `allocate`, which must not throw, so that its block of `bytes` is kept for reuse even if it
/// is up to twice too large for that. Blocks past that size would fragment the heap.
template <class Allocate>
auto on_the_heap(std::size_t bytes, Allocate allocate) {
  if (bytes < largest_heap_block || bytes > std::size_t{2} * largest_heap_block) return allocate();
  constexpr int usual_mappings = 65536;
  mallopt(M_MMAP_MAX, 0);
  const auto result = allocate();
  mallopt(M_MMAP_MAX, usual_mappings);
  return result;
}

}  // namespace torchcdk
