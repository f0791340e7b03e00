#include "inputs/text/normal_form.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "core/stoppable.h"
#include "inputs/text/unicode.h"

namespace torchcdk::text {
namespace {

struct Code {
  utf8proc_int32_t value;
  std::uint32_t taken;  ///< as `Text::attribute_by_count` counts
};
using Codes = std::vector<Code>;

int combining_class(Code code) { return utf8proc_get_property(code.value)->combining_class; }

void append_decomposed(Codes& codes, char32_t code, bool compatible) {
  std::array<utf8proc_int32_t, 18> parts{};  // U+FDFA has the longest decomposition
  const auto options = static_cast<utf8proc_option_t>(
      compatible ? UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT : UTF8PROC_DECOMPOSE);
  const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(),
                                             std::ssize(parts), options, nullptr);
  for (std::size_t at = 0; at < static_cast<std::size_t>(count); ++at) {
    codes.push_back({parts[at], at == 0 ? 1U : 0U});
  }
}

/// utf8proc's own ordering is quadratic in the length of a run of marks.
void order_marks(Codes& codes) {
  for (auto first = codes.begin(); first != codes.end();) {
    first = std::find_if(first, codes.end(), combining_class);
    const auto last = std::find_if_not(first, codes.end(), combining_class);
    if (!std::ranges::is_sorted(first, last, {}, combining_class)) {
      std::ranges::stable_sort(first, last, {}, combining_class);
    }
    first = last;
  }
}

/// Joins `next` to `starter`, if the two have a composed form.
bool absorb(Code& starter, Code next) {
  std::array pair{starter.value, next.value};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  if (utf8proc_normalize_utf32(pair.data(), std::ssize(pair), options) != 1) return false;
  starter = {pair[0], starter.taken + next.taken};
  return true;
}

/// Goes pair by pair, since utf8proc would not tell which characters it had joined.
void compose(Codes& codes) {
  std::size_t kept = 0;
  std::optional<std::size_t> starter;
  for (const Code code : codes) {
    keep_to_deadline(1);
    const int rank = combining_class(code);
    const bool reaches =
        starter && (*starter + 1 == kept || combining_class(codes[kept - 1]) < rank);
    if (reaches && absorb(codes[*starter], code)) continue;
    if (rank == 0) starter = kept;
    codes[kept++] = code;
  }
  codes.resize(kept);
}

}  // namespace

// Unicode never changes how an assigned character normalizes. So a newer utf8proc gives Unicode 9's
// answer as long as it sees only runs of the characters that took part in normalization then.
Text to_normal_form(const Piece& piece, NormalForm form) {
  Text result;
  if (character_count(piece.text) == piece.text.size()) {  // ASCII is in every form
    result.append(piece);
    return result;
  }
  const bool compatible = form == NormalForm::nfkc || form == NormalForm::nfkd;
  const bool composed = form == NormalForm::nfc || form == NormalForm::nfkc;
  result.letters.reserve(piece.text.size());
  std::vector<std::uint32_t> taken;
  const auto write = [&](char32_t code, std::uint32_t count) {
    append(result.letters, code);
    if (piece.origins != nullptr) taken.push_back(count);
  };
  Codes run;
  const auto end_run = [&] {
    if (run.size() > 1) {
      order_marks(run);
      if (composed) compose(run);
    }
    for (const auto code : run) write(static_cast<char32_t>(code.value), code.taken);
    run.clear();
  };
  for_each_character(piece.text, [&](char32_t code, std::size_t) {
    if (code < ascii_end) {  // combines with nothing before it, and is already decomposed
      end_run();
      run.push_back({static_cast<utf8proc_int32_t>(code), 1});
    } else if (has(code, Property::normalizable)) {
      append_decomposed(run, code, compatible);
    } else {
      end_run();
      write(code, 1);
    }
  });
  end_run();
  if (piece.origins != nullptr) result.attribute_by_count(piece, taken);
  return result;
}

}  // namespace torchcdk::text
