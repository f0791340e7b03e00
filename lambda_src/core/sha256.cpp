#include "core/sha256.h"

#include <rhash.h>

#include <cstddef>
#include <new>

namespace torchcdk {

Sha256 sha256_of(std::string_view bytes) {
  [[maybe_unused]] static const bool ready = (rhash_library_init(), true);
  Sha256 digest{};
  if (rhash_msg(RHASH_SHA256, bytes.data(), bytes.size(), digest.data()) < 0)
    throw std::bad_alloc();
  return digest;
}

bool same_digest(const Sha256& one, const Sha256& other) {
  volatile unsigned difference = 0;  // so that the compiler cannot leave the loop early
  for (std::size_t i = 0; i < one.size(); ++i) {
    difference = difference | (unsigned{one[i]} ^ unsigned{other[i]});
  }
  return difference == 0;
}

}  // namespace torchcdk
