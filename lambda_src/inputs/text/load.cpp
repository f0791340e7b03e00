#include "inputs/text/load.h"

#include <filesystem>
#include <map>
#include <memory>
#include <utility>

#include "core/error.h"
#include "inputs/text/tokenizer.h"
#include "inputs/text/tokenizer_json.h"

namespace torchcdk {
namespace {

class Sections {
 public:
  explicit Sections(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class Value>
  std::span<const Value> next() {
    const auto size = *reinterpret_cast<const std::uint64_t*>(take(sizeof(std::uint64_t)));
    return {reinterpret_cast<const Value*>(take(size)), size / sizeof(Value)};
  }

  std::string_view next_text() {
    const auto letters = next<char>();
    return {letters.data(), letters.size()};
  }

 private:
  const std::byte* take(std::size_t size) {
    constexpr std::size_t alignment = 8;
    if (size > rest_.size() / alignment * alignment) {
      throw init_error("It is cut short, or is not a packed tokenizer.");
    }
    const auto padded = (size + alignment - 1) / alignment * alignment;
    return std::exchange(rest_, rest_.subspan(padded)).data();
  }

  std::span<const std::byte> rest_;
};

/// Maps a tokenizer that torchcdk/codegen/packed_tokenizer.py wrote, which gives the layout.
text::Tokenizer map_tokenizer(const std::filesystem::path& path) {
  auto file = std::make_unique<const MappedFile>(path);
  Sections sections(file->bytes());
  if (sections.next_text() != "torchcdk tokenizer 1") {
    throw init_error("Another version of torchcdk packed it. Generate the assets again.");
  }
  const auto json = sections.next_text();
  const text::Vocabulary::Tables tables{.letters = sections.next_text(),
                                        .bounds = sections.next<std::uint32_t>(),
                                        .ids = sections.next<text::TokenId>(),
                                        .slots = sections.next<std::uint32_t>(),
                                        .scores = sections.next<double>()};
  const auto merges = sections.next<text::Merges::Rule>();
  const auto vocabulary = std::make_shared<const text::Vocabulary>(tables, std::move(file));
  return text::parse_tokenizer(json, text::Lexicon{vocabulary, {merges.begin(), merges.end()}});
}

}  // namespace

std::shared_ptr<const text::Tokenizer> load_tokenizer(const std::filesystem::path& path) try {
  // A task and its input's decoder both ask for it.
  static std::map<std::filesystem::path, std::weak_ptr<const text::Tokenizer>> loaded;
  // Nothing shows that a packed file was made from the JSON that lies beside it.
  if (path.extension() == ".json" && std::filesystem::exists(path)) {
    throw init_error(
        "It is not packed. Name the tokenizer.bin that the build, or `torchcdk template`, "
        "makes from the settings' `tokenizer`.");
  }
  auto packed = path;
  if (path.extension() == ".json") packed.replace_extension(".bin");
  auto tokenizer = loaded[packed].lock();
  if (!tokenizer) tokenizer = std::make_shared<const text::Tokenizer>(map_tokenizer(packed));
  loaded[packed] = tokenizer;
  return tokenizer;
} catch (const std::exception& cause) {
  throw init_error("The tokenizer " + path.string() + " could not be loaded: " + cause.what());
}

}  // namespace torchcdk
