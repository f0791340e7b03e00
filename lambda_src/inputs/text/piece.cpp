#include "inputs/text/piece.h"

#include <algorithm>

#include "inputs/text/unicode.h"

namespace torchcdk::text {

void Text::attribute_by_count(const Piece& source, std::span<const std::uint32_t> taken) {
  origins.reserve(letters.size());
  std::size_t at = 0;
  for (auto count : taken) {
    const auto from = count > 0 ? at : std::max<std::size_t>(at, 1) - 1;
    origins.insert(origins.end(), character_at(letters, origins.size()).size, source.origins[from]);
    for (; count > 0; --count) at += character_at(source.text, at).size;
  }
}

Text with_origins(std::string_view text, Origin first) {
  Text result{std::string(text), std::vector<Origin>(text.size())};
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!continues_character(text[at])) ++first;
    result.origins[at] = first - 1;
  }
  return result;
}

}  // namespace torchcdk::text
