#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "inputs/text/model.h"

namespace torchcdk::text {

/// BERT's model: cuts a word into the longest tokens that fit, from the left.
class WordPiece {
 public:
  /// `prefix` marks tokens that continue a word. A word of more than `max_characters` is unknown.
  WordPiece(std::shared_ptr<const Vocabulary> vocabulary, std::string_view unknown,
            std::string_view prefix, std::size_t max_characters);

  void operator()(std::string_view word, std::size_t most, Parts& parts) const;

 private:
  /// Returns false, with some parts appended, if a part of the word fits no token.
  bool append_pieces(std::string_view word, Parts& parts) const;

  std::shared_ptr<const Vocabulary> vocabulary_;
  TokenId unknown_;
  std::string prefix_;
  std::size_t max_characters_;
};

}  // namespace torchcdk::text
