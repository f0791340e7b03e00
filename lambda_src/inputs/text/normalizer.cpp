#include "inputs/text/normalizer.h"

#include <utility>

namespace torchcdk::text {
namespace {

/// `write(letters, code)` appends what one character becomes.
template <class Write>
Rewrite by_character(Write write) {
  return [write](const Piece& piece) {
    Text result;
    result.letters.reserve(piece.text.size());
    for_each_character(piece.text, [&](char32_t code, std::size_t at) {
      write(result.letters, code);
      result.attribute(piece, at);
    });
    return result;
  };
}

}  // namespace

bool always(std::string_view /*text*/) { return true; }

bool ends_in_no_space(std::string_view text) {
  return !text.empty() && !has(character_before(text, text.size()).code, Property::space);
}

std::optional<Text> normalize(Text text, std::span<const Normalizer> steps, bool more_follows) {
  for (const auto& step : steps) {
    if (more_follows && !step.can_stop_after(text.letters)) return std::nullopt;
    text = step.rewrite(text.piece());
  }
  return text;
}

Rewrite cleaner() {
  return by_character([](std::string& letters, char32_t code) {
    if (!has(code, Property::control)) append(letters, has(code, Property::space) ? U' ' : code);
  });
}

Rewrite chinese_spacer() {
  return by_character([](std::string& letters, char32_t code) {
    const bool chinese = has(code, Property::chinese);
    if (chinese) letters += ' ';
    append(letters, code);
    if (chinese) letters += ' ';
  });
}

Rewrite lowercaser() { return by_character(append_lowercase); }

Rewrite remover(Property property) {
  return by_character([property](std::string& letters, char32_t code) {
    if (!has(code, property)) append(letters, code);
  });
}

Rewrite form_converter(NormalForm form) {
  return [form](const Piece& piece) { return to_normal_form(piece, form); };
}

Rewrite stripper(bool left, bool right) {
  return [left, right](const Piece& piece) {
    auto kept = piece.text;
    if (left) kept = without_leading_space(kept);
    if (right) kept = without_trailing_space(kept);
    Text result;
    result.append(piece.part(kept));
    return result;
  };
}

Rewrite replacer(Pattern pattern, std::string replacement) {
  return [pattern = std::move(pattern), replacement = std::move(replacement)](const Piece& piece) {
    Text result;
    for_each_piece(piece.text, pattern, [&](std::string_view part, bool matched) {
      if (matched) {
        result.letters += replacement;
        result.attribute(piece.part(part), part.size() - 1);
      } else {
        result.append(piece.part(part));
      }
      return true;
    });
    return result;
  };
}

Rewrite prepender(std::string prefix) {
  return [prefix = std::move(prefix)](const Piece& piece) {
    if (piece.text.empty()) return Text{};
    Text result{prefix};
    result.attribute(piece, 0);
    result.append(piece);
    return result;
  };
}

}  // namespace torchcdk::text
