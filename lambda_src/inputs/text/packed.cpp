#include "inputs/text/packed.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/error.h"
#include "inputs/text/tokenizer_json.h"

namespace torchcdk::text {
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
      throw Error(ErrorKind::init_error, "It is cut short, or is not a packed tokenizer.");
    }
    const auto padded = (size + alignment - 1) / alignment * alignment;
    return std::exchange(rest_, rest_.subspan(padded)).data();
  }

  std::span<const std::byte> rest_;
};

}  // namespace

Tokenizer map_tokenizer(const std::filesystem::path& path) {
  auto file = std::make_unique<const MappedFile>(path);
  Sections sections(file->bytes());
  if (sections.next_text() != "torchcdk tokenizer 1") {
    throw Error(ErrorKind::init_error,
                "Another version of torchcdk packed it. Generate the assets again.");
  }
  const auto json = sections.next_text();
  const Vocabulary::Tables tables{.letters = sections.next_text(),
                                  .bounds = sections.next<std::uint32_t>(),
                                  .ids = sections.next<TokenId>(),
                                  .slots = sections.next<std::uint32_t>(),
                                  .scores = sections.next<double>()};
  const auto merges = sections.next<Merges::Rule>();
  const auto vocabulary = std::make_shared<const Vocabulary>(tables, std::move(file));
  return parse_tokenizer(json, Lexicon{vocabulary, {merges.begin(), merges.end()}});
}

}  // namespace torchcdk::text
