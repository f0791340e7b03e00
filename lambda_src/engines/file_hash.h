#pragma once

#include <cstdint>
#include <filesystem>

namespace torchcdk {

/// The file's XXH3 hash. It adds nothing to the process's memory.
std::uint64_t hash_of(const std::filesystem::path& path);

}  // namespace torchcdk
