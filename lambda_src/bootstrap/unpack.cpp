#include "bootstrap/unpack.h"

#include <fcntl.h>
#include <lz4.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <future>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/descriptor.h"

namespace torchcdk {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t block_bytes = std::size_t{1} << 20U;

struct Block {
  off_t offset;
  std::size_t size;
  bool compressed;
};

/// The one kind of LZ4 frame that the builder writes, whose blocks can be read in any order.
class Frame {
 public:
  explicit Frame(const fs::path& path)
      : path_(path), file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    // The magic number, then: independent blocks, a content size, no checksums, blocks of 1 MiB.
    constexpr std::array<unsigned char, 6> signature{0x04, 0x22, 0x4D, 0x18, 0x68, 0x60};
    if (read<decltype(signature)>(0) != signature) throw damaged();
    size_ = read<std::uint64_t>(signature.size());
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  [[nodiscard]] std::vector<Block> blocks() const {
    constexpr off_t header_bytes = 15;
    constexpr std::uint32_t stored_bit = 1U << 31U;
    std::vector<Block> blocks;
    for (off_t offset = header_bytes; const auto word = read<std::uint32_t>(offset);) {
      const std::uint32_t size = word & ~stored_bit;
      if (size > block_bytes) throw damaged();
      blocks.push_back({offset + 4, size, size == word});
      offset += 4 + size;
    }
    if (blocks.size() != (size_ + block_bytes - 1) / block_bytes) throw damaged();
    return blocks;
  }

  /// Fills the whole of `out`.
  void decode(const Block& block, std::span<char> scratch, std::span<char> out) const {
    if (!block.compressed && block.size != out.size()) throw damaged();
    read_into(block.compressed ? scratch.data() : out.data(), block.size, block.offset);
    if (block.compressed &&
        LZ4_decompress_safe(scratch.data(), out.data(), static_cast<int>(block.size),
                            static_cast<int>(out.size())) != std::ssize(out)) {
      throw damaged();
    }
  }

 private:
  template <class T>
  [[nodiscard]] std::remove_const_t<T> read(off_t offset) const {
    std::remove_const_t<T> value{};
    read_into(&value, sizeof value, offset);
    return value;
  }

  void read_into(void* buffer, std::size_t size, off_t offset) const {
    if (::pread(file_.get(), buffer, size, offset) != static_cast<ssize_t>(size)) throw damaged();
  }

  [[nodiscard]] std::runtime_error damaged() const {
    return std::runtime_error(path_.string() + " is damaged. Build the function again.");
  }

  fs::path path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

void write_all(const Descriptor& file, std::span<const char> bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const auto written = TEMP_FAILURE_RETRY(
        ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0) throw std::system_error(errno, std::generic_category());
    bytes = bytes.subspan(static_cast<std::size_t>(written));
    offset += static_cast<std::size_t>(written);
  }
}

void write_blocks(const Frame& frame, const fs::path& path, int threads) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755));
  if (!file) throw std::system_error(errno, std::generic_category());
  const auto blocks = frame.blocks();
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    std::vector<char> scratch(block_bytes);
    std::vector<char> buffer(block_bytes);
    for (std::size_t index = next++; index < blocks.size(); index = next++) {
      const std::size_t offset = index * block_bytes;
      const auto out = std::span(buffer).first(std::min(block_bytes, frame.size() - offset));
      frame.decode(blocks[index], scratch, out);
      write_all(file, out, offset);
    }
  };
  std::vector<std::future<void>> others;
  for (int thread = 1; thread < threads; ++thread) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& other : others) other.get();
}

}  // namespace

void unpack(const fs::path& packed, const fs::path& target, int threads) {
  const Frame frame(packed);
  const fs::path partial = target.string() + ".partial";
  std::error_code ignored;
  try {
    fs::create_directories(target.parent_path());
    // Local runs may share a temporary folder.
    const Descriptor folder(::open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    ::flock(folder.get(), LOCK_EX);
    if (fs::file_size(target, ignored) == frame.size()) return;
    fs::remove(target, ignored);
    try {
      write_blocks(frame, partial, threads);
    } catch (...) {
      fs::remove(partial, ignored);
      throw;
    }
    fs::rename(partial, target);
  } catch (const std::system_error& error) {
    throw std::runtime_error("Cannot unpack " + target.string() + ": " + error.code().message() +
                             ". It needs " + std::to_string((frame.size() >> 20U) + 1) +
                             " MiB there; free some, or raise ephemeral_storage_size.");
  }
}

}  // namespace torchcdk
