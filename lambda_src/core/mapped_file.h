#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace torchcdk {

/// A file's bytes, shared with the page cache instead of copied from it.
class MappedFile {
 public:
  /// Throws `init_error`.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace torchcdk
