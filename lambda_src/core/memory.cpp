#include "core/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "core/ascii.h"
#include "core/descriptor.h"
#include "core/environment.h"

namespace torchcdk {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t bytes_between_looks = std::size_t{4} << 20U;
/// For what goes uncounted: the blocks since the last look, code that is yet to run, and the
/// posting of the reply. torchcdk/target.py has the same figure.
constexpr std::size_t reserved_bytes = std::size_t{16} << 20U;

struct MemoryAccount {
  std::atomic<std::size_t> ceiling;  ///< zero while nothing is guarded
  std::atomic<std::size_t> since_last_look;
  std::atomic<std::size_t> refusals;
  std::mutex others_mutex;
  CountedProcess* others;
};

MemoryAccount& memory_account() {
  constinit static MemoryAccount account{};
  return account;
}

Descriptor process_file(int process, const char* name) {
  const std::string path = "/proc/" + std::to_string(process) + '/' + name;
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

/// A C string, which is empty if the file cannot be read. It takes nothing from the heap.
std::array<char, 256> start_of(const Descriptor& file) {
  std::array<char, 256> text{};
  if (pread(file.get(), text.data(), text.size() - 1, 0) <= 0) return {};
  return text;
}

struct Residence {
  std::size_t bytes = 0;
  std::size_t own_bytes = 0;  ///< those that are of no file
};

/// `file` is a process's `statm`.
Residence residence_in(const Descriptor& file) {
  const auto text = start_of(file);
  char* rest = nullptr;
  static_cast<void>(std::strtoull(text.data(), &rest, 10));
  const std::size_t pages = std::strtoull(rest, &rest, 10);
  const std::size_t of_files = std::strtoull(rest, nullptr, 10);
  return {pages * page_bytes, (pages - std::min(pages, of_files)) * page_bytes};
}

/// Whether it was forked and has run no program since, so that it shares its parent's pages.
bool is_a_copy(int process) {
  constexpr unsigned long long forked_with_no_exec = 0x40;
  constexpr int numbers_up_to_flags = 6;
  auto text = start_of(process_file(process, "stat"));
  if (text.front() == '\0') return false;
  char* rest = std::strrchr(text.data(), ')') + std::strlen(") S");  // past its name and its state
  unsigned long long flags = 0;
  for (int i = 0; i < numbers_up_to_flags; ++i) flags = std::strtoull(rest, &rest, 10);
  return (flags & forked_with_no_exec) != 0;
}

/// The id that the kernel gave out last, or zero if it does not say.
long newest_process() {
  static const Descriptor file(open("/proc/loadavg", O_RDONLY | O_CLOEXEC));
  const auto text = start_of(file);
  const char* last = std::strrchr(text.data(), ' ');
  return last == nullptr ? 0 : std::strtol(last, nullptr, 10);
}

std::size_t resident_bytes() {
  static const Descriptor file(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  return residence_in(file).bytes + CountedProcess::all_bytes();
}

/// Only advice: a kernel that has no huge pages ignores it.
void ask_for_huge_pages(void* block, std::size_t bytes) {
  if (std::align(page_bytes, page_bytes, block, bytes) == nullptr) return;
  madvise(block, bytes / page_bytes * page_bytes, MADV_HUGEPAGE);
}

}  // namespace

MemoryGuard::MemoryGuard() {
  static const std::size_t size = memory_megabytes().value_or(0) << 20U;
  memory_account().ceiling = size > reserved_bytes ? size - reserved_bytes : 0;
}

MemoryGuard::~MemoryGuard() { memory_account().ceiling = 0; }

CountedProcess::CountedProcess(int process)
    : process_(process), figures_(process_file(process, "statm")) {
  const std::scoped_lock lock(memory_account().others_mutex);
  next_ = std::exchange(memory_account().others, this);
}

CountedProcess::~CountedProcess() {
  const std::scoped_lock lock(memory_account().others_mutex);
  CountedProcess** link = &memory_account().others;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

void CountedProcess::weigh_children() {
  // A search takes longer than a small hook. It is made twice for each new process, since that has
  // its id a moment before it is listed.
  const long newest = newest_process();
  if (std::exchange(newest_, newest) != newest || newest == 0) empty_searches_ = 0;
  if (empty_searches_ == 2) return;
  ++empty_searches_;
  const std::unique_ptr<DIR, int (*)(DIR*)> all(opendir("/proc"), closedir);
  std::size_t bytes = 0;
  while (const dirent* entry = all ? readdir(all.get()) : nullptr) {
    const auto other = parse_number<int>(static_cast<const char*>(entry->d_name));
    if (!other || *other == process_ || getpgid(*other) != process_) continue;
    empty_searches_ = 0;
    const std::size_t shared = is_a_copy(*other) ? residence_in(figures_).own_bytes : 0;
    const std::size_t own = residence_in(process_file(*other, "statm")).own_bytes;
    bytes += own - std::min(own, shared);
  }
  children_bytes_ = bytes;
}

std::size_t CountedProcess::resident_bytes() const {
  return residence_in(figures_).bytes + children_bytes_;
}

std::size_t CountedProcess::all_bytes() {
  const std::scoped_lock lock(memory_account().others_mutex);
  std::size_t bytes = 0;
  for (const auto* one = memory_account().others; one != nullptr; one = one->next_) {
    bytes += one->resident_bytes();
  }
  return bytes;
}

std::size_t room_left() {
  const std::size_t ceiling = memory_account().ceiling;
  return ceiling == 0 ? SIZE_MAX : ceiling - std::min(ceiling, resident_bytes());
}

bool has_room(std::size_t bytes) noexcept {
  auto& account = memory_account();
  const std::size_t ceiling = account.ceiling;
  if (ceiling == 0) return true;
  if (bytes < bytes_between_looks &&
      account.since_last_look.fetch_add(bytes) + bytes < bytes_between_looks) {
    return true;
  }
  account.since_last_look = 0;
  const auto fits = [&] { return bytes <= ceiling && resident_bytes() <= ceiling - bytes; };
  if (fits()) return true;
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // or the kernel would fill the trimmed gaps again
  malloc_trim(0);                         // freed blocks are kept for reuse, and count as resident
  if (fits()) return true;
  ++account.refusals;
  return false;
}

std::size_t memory_refusals() { return memory_account().refusals; }

void prepare_heap() {
  static bool is_prepared = false;
  if (std::exchange(is_prepared, true)) return;

  // By default glibc hands big blocks back to the kernel as they are freed, and learns otherwise
  // only slowly, so each layer of a model and each large request would fault its pages in anew.
  mallopt(M_MMAP_THRESHOLD, largest_heap_block);
  mallopt(M_TRIM_THRESHOLD, 4 * largest_heap_block);

  // Each is below the size at which glibc maps a block, and all are below that at which it trims.
  constexpr std::size_t block_bytes = largest_heap_block - (std::size_t{1} << 20U);
  std::array<void*, 3> blocks{};
  for (void*& block : blocks) {
    block = ::operator new(block_bytes, std::nothrow);
    if (block != nullptr) ask_for_huge_pages(block, block_bytes);
  }
  for (void* block : blocks) ::operator delete(block);
}

void make_resident(void* block, std::size_t bytes) {
  if (bytes < bytes_between_looks) return;
  ask_for_huge_pages(block, bytes);
  auto* start = static_cast<volatile char*>(block);
  for (std::size_t at = 0; at < bytes; at += page_bytes) start[at] = 0;
}

}  // namespace torchcdk
