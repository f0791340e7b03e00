#pragma once

#include <array>
#include <string_view>

namespace torchcdk {

using Sha256 = std::array<unsigned char, 32>;

Sha256 sha256_of(std::string_view bytes);

/// Takes the same time wherever the two differ.
bool same_digest(const Sha256& one, const Sha256& other);

}  // namespace torchcdk
