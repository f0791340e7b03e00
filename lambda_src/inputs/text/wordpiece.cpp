#include "inputs/text/wordpiece.h"

#include <utility>
#include <vector>

#include "inputs/text/unicode.h"

namespace torchcdk::text {

WordPiece::WordPiece(std::shared_ptr<const Vocabulary> vocabulary, std::string_view unknown,
                     std::string_view prefix, std::size_t max_characters)
    : vocabulary_(std::move(vocabulary)),
      unknown_(vocabulary_->at(unknown)),
      prefix_(prefix),
      max_characters_(max_characters) {}

void WordPiece::operator()(std::string_view word, std::size_t /*most*/, Parts& parts) const {
  if (character_count(word) <= max_characters_ && append_pieces(word, parts)) return;
  parts.assign(1, {unknown_, 0, word.size()});
}

bool WordPiece::append_pieces(std::string_view word, Parts& parts) const {
  if (const auto id = vocabulary_->find(word)) {
    parts.emplace_back(*id, 0, word.size());
    return true;
  }
  std::string candidate;
  std::vector<std::uint32_t> hashes;  // of the candidate's beginnings, by their size
  hashes.reserve(vocabulary_->longest() + 1);
  std::string_view prefix;
  for (std::size_t start = 0; start < word.size(); start = parts.back().end, prefix = prefix_) {
    const auto rest = word.substr(start, vocabulary_->longest());
    hashes.assign(1, token_hash(prefix));
    for (const char byte : rest) hashes.push_back(token_hash({&byte, 1}, hashes.back()));
    // A candidate that ends inside a character is in no vocabulary, so bytes can be dropped singly.
    for (candidate.assign(prefix).append(rest);; candidate.pop_back()) {
      const auto size = candidate.size() - prefix.size();
      if (size == 0) return false;
      if (const auto id = vocabulary_->find(candidate, hashes[size])) {
        parts.emplace_back(*id, start, start + size);
        break;
      }
    }
  }
  return true;
}

}  // namespace torchcdk::text
