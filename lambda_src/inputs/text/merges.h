#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "inputs/text/model.h"

namespace torchcdk::text {

/// The rules of byte-pair encoding. Each joins two tokens, and an earlier rule goes first.
class Merges {
 public:
  struct Rule {
    TokenId left;
    TokenId right;
    TokenId joined;
  };

  explicit Merges(std::vector<Rule> rules);

  /// Joins neighbours until no rule applies, in n log n time.
  void apply(Parts& word) const;

 private:
  /// The slot that holds the pair's rule, or the free one where it belongs.
  [[nodiscard]] std::size_t slot_of(TokenId left, TokenId right) const;

  std::vector<Rule> rules_;
  std::vector<std::uint32_t> ranks_;  ///< a flat hash table of positions in `rules_`, plus one
};

}  // namespace torchcdk::text
