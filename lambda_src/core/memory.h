#pragma once

#include <malloc.h>

#include <atomic>
#include <cstddef>

#include "core/descriptor.h"

namespace torchcdk {

/// While one lives, `has_room` holds the process under the function's memory size. Lambda would
/// end it there, and every answer of the request would be lost.
class MemoryGuard {
 public:
  MemoryGuard();
  MemoryGuard(const MemoryGuard&) = delete;
  MemoryGuard& operator=(const MemoryGuard&) = delete;
  ~MemoryGuard();
};

/// While one lives, another process's memory counts as this one's, as it does for Lambda.
class CountedProcess {
 public:
  explicit CountedProcess(int process);
  CountedProcess(const CountedProcess&) = delete;
  CountedProcess& operator=(const CountedProcess&) = delete;
  ~CountedProcess();

  /// Weighs the other processes of the group that it leads. They count as that until the next call.
  void weigh_children();
  [[nodiscard]] bool has_children() const { return children_bytes_ > 0; }

  /// With its children.
  [[nodiscard]] std::size_t resident_bytes() const;
  /// Of all of them.
  static std::size_t all_bytes();

 private:
  int process_;
  Descriptor figures_;
  std::atomic<std::size_t> children_bytes_ = 0;
  long newest_ = 0;
  int empty_searches_ = 0;  ///< for children, since the process `newest_` began
  CountedProcess* next_ = nullptr;
};

/// What is left of the function's memory, or SIZE_MAX while nothing is guarded.
std::size_t room_left();

/// Whether the process may take `bytes` more. Any thread may ask, and small sums cost nothing.
bool has_room(std::size_t bytes) noexcept;

/// How often `has_room` has said no. An engine may report that as any kind of error.
std::size_t memory_refusals();

/// Spares page faults, which are up to a quarter of a start. Freed blocks are kept for reuse, and
/// the heap's next 93 MB fault in 2 MB at a time. None of that is resident until it is used.
void prepare_heap();

/// Makes a large new block resident, so that `has_room` counts it before it is written.
void make_resident(void* block, std::size_t bytes);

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
