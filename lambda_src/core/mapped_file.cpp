#include "core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "core/descriptor.h"
#include "core/error.h"

namespace torchcdk {

MappedFile::MappedFile(const std::filesystem::path& path) {
  const std::size_t size = std::filesystem::file_size(path);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  void* address = file ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (address == MAP_FAILED) {
    const std::error_code cause(errno, std::generic_category());
    throw init_error("Cannot map " + path.string() + ": " + cause.message());
  }
  bytes_ = {static_cast<std::byte*>(address), size};
}

MappedFile::~MappedFile() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace torchcdk
