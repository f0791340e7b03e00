#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "inputs/text/normal_form.h"
#include "inputs/text/pattern.h"
#include "inputs/text/piece.h"

namespace torchcdk::text {

using Rewrite = std::function<Text(const Piece&)>;

struct Normalizer {
  Rewrite rewrite;
  /// Whether a text can be rewritten apart from a rest that starts with a space, with the same
  /// result, and with that rest still starting with a space. Empty if no text can.
  std::function<bool(std::string_view)> can_stop_after;
};

bool always(std::string_view text);
bool ends_in_no_space(std::string_view text);

/// Applies the steps in order. If `more_follows`, it gives nothing where a step cannot stop.
std::optional<Text> normalize(Text text, std::span<const Normalizer> steps,
                              bool more_follows = false);

/// Drops control characters, and turns every kind of space into a plain one.
Rewrite cleaner();
/// Puts a space on both sides of each Chinese character.
Rewrite chinese_spacer();
Rewrite lowercaser();
Rewrite remover(Property property);
Rewrite form_converter(NormalForm form);
Rewrite stripper(bool left, bool right);
Rewrite replacer(Pattern pattern, std::string replacement);
/// Leaves an empty text empty.
Rewrite prepender(std::string prefix);

}  // namespace torchcdk::text
