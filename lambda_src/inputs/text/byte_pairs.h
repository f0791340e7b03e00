#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "inputs/text/merges.h"
#include "inputs/text/model.h"

namespace torchcdk::text {

/// The model of GPT-2 and Llama: starts from a word's characters and merges them.
class BytePairs {
 public:
  struct Options {
    std::optional<std::string> unknown;  ///< without it, a character with no token is dropped
    bool fuse_unknown = false;
    bool byte_fallback = false;
    bool ignore_merges = false;  ///< a word that is itself a token stays whole
    std::string end_of_word;
  };

  BytePairs(std::shared_ptr<const Vocabulary> vocabulary, Merges merges, Options options);

  void operator()(std::string_view word, std::size_t most, Parts& parts) const;

 private:
  /// Has room for every character with which a byte-level vocabulary spells a byte.
  using CommonIds = std::array<std::optional<TokenId>, 0x144>;

  [[nodiscard]] std::optional<TokenId> find(std::string_view character, bool last) const;
  [[nodiscard]] TokenId unknown_id() const;
  void add_characters(std::string_view word, Parts& parts) const;

  std::shared_ptr<const Vocabulary> vocabulary_;
  Merges merges_;
  Options options_;
  CommonIds inner_ids_;
  CommonIds last_ids_;
  ByteTokens bytes_;
};

}  // namespace torchcdk::text
