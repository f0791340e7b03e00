#include "inputs/text/byte_pairs.h"

#include <utility>

#include "core/error.h"
#include "inputs/text/unicode.h"

namespace torchcdk::text {

BytePairs::BytePairs(std::shared_ptr<const Vocabulary> vocabulary, Merges merges, Options options)
    : vocabulary_(std::move(vocabulary)), merges_(std::move(merges)), options_(std::move(options)) {
  for (char32_t code = 0; code < inner_ids_.size(); ++code) {
    std::string character;
    append(character, code);
    inner_ids_[code] = find(character, false);
    last_ids_[code] = find(character, true);
  }
  if (options_.byte_fallback) bytes_ = ByteTokens(*vocabulary_);
}

void BytePairs::operator()(std::string_view word, std::size_t /*most*/, Parts& parts) const {
  if (options_.ignore_merges && word.size() <= vocabulary_->longest()) {
    if (const auto id = vocabulary_->find(word)) {
      parts.emplace_back(*id, 0, word.size());
      return;
    }
  }
  parts.reserve(word.size());
  add_characters(word, parts);
  merges_.apply(parts);
}

std::optional<TokenId> BytePairs::find(std::string_view character, bool last) const {
  return last ? vocabulary_->find(std::string(character) + options_.end_of_word)
              : vocabulary_->find(character);
}

TokenId BytePairs::unknown_id() const {
  if (const auto id = vocabulary_->find(*options_.unknown)) return *id;
  throw model_error(
      "The text has a character with no token, and the tokenizer's "
      "vocabulary lacks its unk_token.");
}

// As in `tokenizers`, each part starts where the last ended, even if a character was dropped
// between them, and an unknown token waits behind the bytes of the characters that follow it.
void BytePairs::add_characters(std::string_view word, Parts& parts) const {
  const auto add = [&](TokenId id, std::size_t size) {
    const std::size_t start = parts.empty() ? 0 : parts.back().end;
    parts.emplace_back(id, start, start + size);
  };
  std::size_t unknown_bytes = 0;
  const auto end_unknown = [&] {
    if (unknown_bytes > 0) add(unknown_id(), std::exchange(unknown_bytes, 0));
  };
  for (std::size_t at = 0; at < word.size();) {
    const auto [code, size] = character_at(word, at);
    const auto character = word.substr(at, size);
    at += size;
    const bool last = at == word.size();
    const auto& common = last ? last_ids_ : inner_ids_;
    if (const auto id = code < common.size() ? common[code] : find(character, last)) {
      end_unknown();
      add(*id, size);
    } else if (bytes_.cover(character)) {
      for (const char byte : character) add(bytes_[byte], 1);
    } else if (options_.unknown) {
      if (!options_.fuse_unknown) end_unknown();
      unknown_bytes += size;
    }
  }
  end_unknown();
}

}  // namespace torchcdk::text
