#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/stoppable.h"

// Characters as Hugging Face's `tokenizers` sees them. All text here is valid UTF-8.
namespace torchcdk::text {

/// The bits follow the order of the probes in tools/unicode_tables.py.
enum class Property : std::uint16_t {
  space = 1U << 0U,
  word = 1U << 1U,  ///< a regular expression's \w
  numeric = 1U << 2U,
  punctuation = 1U << 3U,  ///< ASCII symbols count too
  control = 1U << 4U,      ///< what BERT's cleaning drops
  chinese = 1U << 5U,
  nonspacing = 1U << 6U,
  mark = 1U << 7U,
  normalizable = 1U << 8U,  ///< can be changed, moved or absorbed by a normal form
};

bool has(char32_t code, Property property);

inline constexpr char32_t ascii_end = 0x80;

struct Character {
  char32_t code;
  std::size_t size;  ///< in bytes
};

inline bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

Character wide_character_at(std::string_view text, std::size_t start);
inline Character character_at(std::string_view text, std::size_t start) {
  const auto byte = static_cast<unsigned char>(text[start]);
  return byte < ascii_end ? Character{byte, 1} : wide_character_at(text, start);
}
Character character_before(std::string_view text, std::size_t end);
std::size_t character_count(std::string_view text);

/// Calls `visitor(code, at)`, where `at` counts bytes.
template <class Visitor>
void for_each_character(std::string_view text, const Visitor& visitor) {
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, size] = character_at(text, at);
    visitor(code, at);
    keep_to_deadline(size);
    at += size;
  }
}

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

void append_wide(std::string& text, char32_t code);
inline void append(std::string& text, char32_t code) {
  if (code < ascii_end) {
    text.push_back(static_cast<char>(code));
  } else {
    append_wide(text, code);
  }
}
/// Takes no account of context, so a final sigma gets no form of its own.
void append_lowercase(std::string& text, char32_t code);

}  // namespace torchcdk::text
