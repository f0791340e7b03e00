#include "engines/file_hash.h"

#define XXH_INLINE_ALL
#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>
#include <memory>

#include "core/mapped_file.h"

namespace torchcdk {

std::uint64_t hash_of(const std::filesystem::path& path) {
  if (std::filesystem::is_empty(path)) return XXH3_64bits(nullptr, 0);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_64bits_reset(state.get());
  const MappedFile file(path);
  constexpr std::size_t window = std::size_t{4} << 20U;
  for (auto rest = file.bytes(); !rest.empty();) {
    const auto part = rest.first(std::min(window, rest.size()));
    XXH3_64bits_update(state.get(), part.data(), part.size());
    madvise(const_cast<std::byte*>(part.data()), part.size(), MADV_DONTNEED);
    rest = rest.subspan(part.size());
  }
  return XXH3_64bits_digest(state.get());
}

}  // namespace torchcdk
