#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "inputs/text/vocabulary.h"

namespace torchcdk::text {

struct Token {
  TokenId id;
  /// In code points of the text as it was sent.
  std::uint32_t start, end;
  /// Counts the pre-tokenizer's pieces and the added tokens.
  std::uint32_t word;

  bool operator==(const Token&) const = default;
};

/// One text or two among the special tokens, as a model takes them.
struct Framed {
  TokenIds ids;
  std::vector<std::uint32_t> types;  ///< a token type for each id
  /// Where the first and the second text start in `ids`, and how many of their tokens are there.
  std::array<std::size_t, 2> starts{};
  std::array<std::size_t, 2> sizes{};
  bool truncated = false;
};

/// A special token of a template, or the place of a text.
struct Slot {
  enum Kind : std::uint8_t { first, second, special };

  Kind kind;
  std::uint32_t type = 0;
  TokenId id = 0;
};
using Template = std::vector<Slot>;

/// Throws `model_error` unless the template has one place for each text.
Framed fill(const Template& slots, std::span<const std::span<const Token>> texts);

/// How many tokens of each text `longest_first` keeps, if there is `room` for that many in all.
std::array<std::size_t, 2> longest_first(std::size_t first, std::size_t second, std::size_t room);

/// A post-processor's `trim_offsets`.
struct Trimming {
  bool keeps_prefix_space = false;

  /// Narrows the offsets by the spaces at each end of the token's `name`.
  void apply(Token& token, std::string_view name, bool is_first) const;
};

}  // namespace torchcdk::text
