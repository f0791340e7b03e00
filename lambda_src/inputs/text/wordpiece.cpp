#include "inputs/text/wordpiece.h"

#include <utility>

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
  std::string candidate;
  std::string_view prefix;
  for (std::size_t start = 0; start < word.size(); start = parts.back().end, prefix = prefix_) {
    candidate.assign(prefix).append(word.substr(start, vocabulary_->longest()));
    for (;; candidate.pop_back()) {
      if (candidate.size() == prefix.size()) return false;
      const auto end = start + candidate.size() - prefix.size();
      if (end < word.size() && continues_character(word[end])) continue;
      if (const auto id = vocabulary_->find(candidate)) {
        parts.emplace_back(*id, start, end);
        break;
      }
    }
  }
  return true;
}

}  // namespace torchcdk::text
