#include "inputs/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "inputs/text/unicode_tables.h"

namespace torchcdk::text {
namespace {

constexpr std::uint32_t search_properties(char32_t code) {
  constexpr std::uint32_t mask = (1U << tables::property_bits) - 1;
  const std::uint32_t key = (code << tables::property_bits) | mask;
  return *(std::ranges::upper_bound(tables::properties, key) - 1) & mask;
}

constexpr auto ascii_properties = [] {
  std::array<std::uint32_t, ascii_end> table{};
  for (char32_t code = 0; code < ascii_end; ++code) table[code] = search_properties(code);
  return table;
}();

}  // namespace

bool has(char32_t code, Property property) {
  const auto properties = code < ascii_end ? ascii_properties[code] : search_properties(code);
  return (properties & static_cast<std::uint32_t>(property)) != 0;
}

Character wide_character_at(std::string_view text, std::size_t start) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data() + start);
  if (*bytes < 0xE0U) return {((bytes[0] & 0x1FU) << 6U) | (bytes[1] & 0x3FU), 2};
  utf8proc_int32_t code = 0;
  const auto size = utf8proc_iterate(bytes, std::ssize(text.substr(start)), &code);
  return {static_cast<char32_t>(code), static_cast<std::size_t>(size)};
}

Character character_before(std::string_view text, std::size_t end) {
  std::size_t start = end - 1;
  while (continues_character(text[start])) --start;
  return character_at(text, start);
}

std::size_t character_count(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty()) {
    const auto [code, size] = character_at(text, 0);
    if (!has(code, Property::space)) break;
    text.remove_prefix(size);
  }
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty()) {
    const auto [code, size] = character_before(text, text.size());
    if (!has(code, Property::space)) break;
    text.remove_suffix(size);
  }
  return text;
}

void append_wide(std::string& text, char32_t code) {
  if (code < 0x800) {  // byte-level vocabularies spell with these, so they are worth a short cut
    text.push_back(static_cast<char>(0xC0U | (code >> 6U)));
    text.push_back(static_cast<char>(0x80U | (code & 0x3FU)));
    return;
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(size));
}

void append_lowercase(std::string& text, char32_t code) {
  if (code < ascii_end) {
    append(text, code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code);
    return;
  }
  const auto& run =
      *(std::ranges::upper_bound(tables::lowercase, code, {}, &tables::CaseRun::first) - 1);
  const bool capital = code <= run.last && (code - run.first) % run.step == 0;
  append(text, capital ? code + static_cast<char32_t>(run.shift) : code);
  // The one capital that becomes two characters: a dotted I keeps its dot.
  if (code == U'\u0130') append(text, U'\u0307');
}

}  // namespace torchcdk::text
