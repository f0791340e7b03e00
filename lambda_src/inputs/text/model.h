#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "inputs/text/vocabulary.h"

namespace torchcdk::text {

/// A token, and the bytes of a word that it covers.
struct Part {
  TokenId id;
  std::uint32_t start;
  std::uint32_t end;
  bool as_written;  ///< `tokenizers` names it by those bytes, not as the vocabulary does

  Part() = default;
  Part(TokenId token, std::size_t first, std::size_t last, bool written = false)
      : id(token),
        start(static_cast<std::uint32_t>(first)),
        end(static_cast<std::uint32_t>(last)),
        as_written(written) {}
};
using Parts = std::vector<Part>;

/// Fills an empty list with a word's tokens. It may stop once it has `most` of them.
using Model = std::function<void(std::string_view word, std::size_t most, Parts& parts)>;

}  // namespace torchcdk::text
