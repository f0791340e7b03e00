#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "outputs/reply.h"

namespace torchcdk {

/// A spreadsheet would run `=1+1` even in quotes, but does no harm with `-1` or a lone `+`.
bool is_formula(std::string_view text);
/// In quotes, and after a `'` if it is a formula.
void append_csv_text(std::string& out, std::string_view text);
/// In quotes only where it must be, so that a line reads as its request did.
void append_csv_cell(std::string& out, std::string_view text);

/// A tensor gives a row for each entry of its first axis; records give a header and a row each.
/// Throws `long_reply` as soon as the text is past `max_bytes`.
std::string to_csv(const ReplyField& field, std::size_t max_bytes);

}  // namespace torchcdk
