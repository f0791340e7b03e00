#include "inputs/text/framing.h"

#include <algorithm>

#include "core/error.h"
#include "inputs/text/unicode.h"

namespace torchcdk::text {

Framed fill(const Template& slots, std::span<const std::span<const Token>> texts) {
  std::size_t size = slots.size();
  for (const auto kind : {Slot::first, Slot::second}) {
    const bool given = kind < texts.size();
    if (std::ranges::count(slots, kind, &Slot::kind) != (given ? 1 : 0)) {
      throw model_error("The tokenizer's template does not have exactly one place for each text.");
    }
    if (given) size += texts[kind].size();
  }
  Framed framed;
  framed.ids.reserve(size);
  framed.types.reserve(size);
  for (const auto& slot : slots) {
    if (slot.kind == Slot::special) {
      framed.ids.push_back(slot.id);
    } else {
      framed.starts[slot.kind] = framed.ids.size();
      framed.sizes[slot.kind] = texts[slot.kind].size();
      for (const auto& token : texts[slot.kind]) framed.ids.push_back(token.id);
    }
    framed.types.resize(framed.ids.size(), slot.type);
  }
  return framed;
}

std::array<std::size_t, 2> longest_first(std::size_t first, std::size_t second, std::size_t room) {
  const auto shorter = std::min({first, second, room / 2});
  const auto longer = std::min(std::max(first, second), room - shorter);
  return first > second ? std::array{longer, shorter} : std::array{shorter, longer};
}

void Trimming::apply(Token& token, std::string_view name, bool is_first) const {
  std::uint32_t leading = 0;
  std::uint32_t trailing = 0;
  bool only_spaces = true;
  for_each_character(name, [&](char32_t code, std::size_t) {
    const bool space = code == U'\u0120' || has(code, Property::space);  // a byte-level space
    only_spaces = only_spaces && space;
    if (only_spaces) ++leading;
    trailing = space ? trailing + 1 : 0;
  });
  if (keeps_prefix_space && leading == 1 && (is_first || token.start == 0)) leading = 0;
  token.start = std::min(token.start + leading, token.end);
  if (token.end >= trailing) token.end = std::max(token.end - trailing, token.start);
}

}  // namespace torchcdk::text
