#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "inputs/text/added_tokens.h"
#include "inputs/text/framing.h"
#include "inputs/text/model.h"
#include "inputs/text/normalizer.h"
#include "inputs/text/pre_tokenizer.h"

namespace torchcdk::text {

/// Throws `invalid_input` with the place of the first bad byte.
void require_utf8(std::string_view text);

/// The stages of a Hugging Face tokenizer, in the order in which a text meets them.
/// Whatever takes a text throws `invalid_input` unless that is UTF-8.
struct Tokenizer {
  AddedTokens raw_tokens;
  std::vector<Normalizer> normalizers;
  AddedTokens normalized_tokens;
  std::vector<PreTokenizer> pre_tokenizers;
  std::shared_ptr<const Vocabulary> vocabulary;
  Model model;
  std::vector<Trimming> trimmings;
  Template single_template{{Slot::first}};
  Template pair_template{{Slot::first}, {Slot::second, 1}};
  /// Every stage after `raw_tokens` can stop before a space, so a long text is normalized bit by
  /// bit, and only as far as its tokens are kept.
  bool splits_at_spaces = false;
  /// A pre-tokenizer reads the origins, so they are kept even when only ids are wanted.
  bool needs_origins = false;
  /// The vocabulary tells a token that goes on a word from one that starts it, as WordPiece does.
  bool marks_subwords = false;

  /// The text's first `most` tokens, with no special tokens.
  [[nodiscard]] std::vector<Token> tokens(std::string_view text, std::size_t most) const;

  /// How many tokens `frame` adds.
  [[nodiscard]] std::size_t special_count(bool pair) const;
  /// Cuts nothing.
  [[nodiscard]] Framed frame(std::span<const Token> first,
                             std::optional<std::span<const Token>> second) const;

  /// Cuts the texts as `longest_first` does, so that they fit `max_length` once they are framed.
  [[nodiscard]] Framed encode(std::string_view first, std::optional<std::string_view> second,
                              std::size_t max_length) const;
  /// The special tokens, around as many of the text's first tokens as `max_length` leaves room for.
  [[nodiscard]] TokenIds encode(std::string_view text, std::size_t max_length) const;
};

}  // namespace torchcdk::text
