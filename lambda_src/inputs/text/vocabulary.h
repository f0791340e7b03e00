#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/mapped_file.h"

namespace torchcdk::text {

using TokenId = std::uint32_t;
using TokenIds = std::vector<TokenId>;

/// Carries a CRC-32 on over more bytes. It is the hash that Python has quickest to hand.
std::uint32_t token_hash(std::string_view bytes, std::uint32_t so_far = 0);

/// Tokens and their ids, in a flat hash table that can be mapped from a file.
class Vocabulary {
 public:
  struct Tables {
    std::string_view letters;               ///< all the tokens, end to end
    std::span<const std::uint32_t> bounds;  ///< where each starts, and where the last ends
    std::span<const TokenId> ids;
    std::span<const std::uint32_t> slots;  ///< an entry's position plus one, or 0 if free
    std::span<const double> scores;        ///< by id; only Unigram has them
  };

  /// `tables` lie in `file`. Throws `init_error` if they do not agree with each other.
  Vocabulary(const Tables& tables, std::unique_ptr<const MappedFile> file);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  [[nodiscard]] std::optional<TokenId> find(std::string_view token) const {
    return find(token, token_hash(token));
  }
  [[nodiscard]] std::optional<TokenId> find(std::string_view token, std::uint32_t hash) const {
    const auto slot = tables_.slots[slot_of(token, hash)];
    if (slot == 0) return std::nullopt;
    return tables_.ids[slot - 1];
  }
  /// Throws `init_error` if the token is absent.
  [[nodiscard]] TokenId at(std::string_view token) const;
  /// Empty if no token has the id.
  [[nodiscard]] std::string_view token(TokenId id) const;

  [[nodiscard]] std::span<const double> scores() const { return tables_.scores; }
  [[nodiscard]] std::size_t size() const { return tables_.ids.size(); }
  /// The size of the longest token in bytes.
  [[nodiscard]] std::size_t longest() const { return longest_; }

 private:
  [[nodiscard]] std::string_view token_at(std::size_t position) const;
  /// The slot that holds the token, or the free one where it belongs.
  [[nodiscard]] std::size_t slot_of(std::string_view token, std::uint32_t hash) const;

  Tables tables_;
  std::size_t longest_ = 0;
  std::unordered_map<TokenId, std::size_t> displaced_;  ///< ids that are not their own position
  std::unique_ptr<const MappedFile> file_;
};

/// The tokens "<0x00>" to "<0xFF>", with which `byte_fallback` spells what has no token.
class ByteTokens {
 public:
  ByteTokens() = default;
  explicit ByteTokens(const Vocabulary& vocabulary);

  [[nodiscard]] bool cover(std::string_view bytes) const;
  [[nodiscard]] TokenId operator[](char byte) const {
    return *ids_[static_cast<unsigned char>(byte)];
  }

 private:
  std::array<std::optional<TokenId>, 256> ids_;
};

}  // namespace torchcdk::text
