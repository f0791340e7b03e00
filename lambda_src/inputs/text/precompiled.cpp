#include "inputs/text/precompiled.h"

#include <simdutf.h>
#include <utf8proc.h>

#include <cstring>
#include <memory>
#include <vector>

#include "core/error.h"
#include "core/stoppable.h"

namespace torchcdk::text {
namespace {

/// A grapheme with more bytes is looked up character by character.
constexpr std::size_t longest_grapheme = 5;

[[noreturn]] void damaged_charsmap() { throw init_error("The precompiled_charsmap is damaged."); }

/// The size of a trie in bytes, the trie as a Darts double array, and then the replacements,
/// each of which ends in a zero byte.
class Charsmap {
 public:
  explicit Charsmap(std::string_view bytes) {
    std::uint32_t size = 0;
    if (bytes.size() < sizeof size) damaged_charsmap();
    std::memcpy(&size, bytes.data(), sizeof size);
    bytes.remove_prefix(sizeof size);
    if (size == 0 || size % sizeof size != 0 || size > bytes.size()) damaged_charsmap();
    units_.resize(size / sizeof size);
    std::memcpy(units_.data(), bytes.data(), size);
    replacements_ = bytes.substr(size);
    if (!simdutf::validate_utf8(replacements_.data(), replacements_.size())) damaged_charsmap();
  }

  /// The replacement for the shortest key that the text starts with.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const {
    std::size_t node = 0;
    for (const char byte : text) {
      if (!step(node, byte)) break;
      if ((units_[node] & has_leaf) != 0) return replacement(children(node));
    }
    return std::nullopt;
  }

  [[nodiscard]] bool starts_a_key(char byte) const {
    std::size_t node = 0;
    return step(node, byte);
  }

 private:
  static constexpr std::uint32_t has_leaf = 1U << 8U;
  static constexpr std::uint32_t is_far = 1U << 9U;
  static constexpr std::uint32_t is_leaf = 1U << 31U;

  [[nodiscard]] std::size_t children(std::size_t node) const {
    const std::size_t offset = units_[node] >> 10U;
    return node ^ ((units_[node] & is_far) != 0 ? offset << 8U : offset);
  }

  bool step(std::size_t& node, char byte) const {
    const auto label = static_cast<unsigned char>(byte);
    node = children(node) ^ label;
    return label != 0 && node < units_.size() && (units_[node] & (is_leaf | 0xFFU)) == label;
  }

  [[nodiscard]] std::string_view replacement(std::size_t leaf) const {
    if (leaf >= units_.size()) damaged_charsmap();
    const std::size_t start = units_[leaf] & ~is_leaf;
    if (start > replacements_.size() || continues_character(replacements_[start])) {
      damaged_charsmap();
    }
    return replacements_.c_str() + start;
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

bool breaks_between(char32_t left, char32_t right, utf8proc_int32_t& state) {
  if (left < ascii_end && right < ascii_end) return left != '\r' || right != '\n';
  return utf8proc_grapheme_break_stateful(static_cast<utf8proc_int32_t>(left),
                                          static_cast<utf8proc_int32_t>(right), &state);
}

std::string_view first_grapheme(std::string_view text) {
  auto [left, end] = character_at(text, 0);
  for (utf8proc_int32_t state = 0; end < text.size();) {
    const auto [right, size] = character_at(text, end);
    if (breaks_between(left, right, state)) break;
    left = right;
    end += size;
  }
  return text.substr(0, end);
}

/// Counts as `tokenizers` does. What is dropped at the very start is not counted, which moves
/// every later offset back.
void count_replacement(std::vector<std::uint32_t>& taken, std::size_t before, std::size_t after) {
  for (std::size_t at = 0; at < after; ++at) taken.push_back(at < before ? 1 : 0);
  if (before > after && !taken.empty()) taken.back() += static_cast<std::uint32_t>(before - after);
}

Text apply_charsmap(const Charsmap& map, const Piece& piece) {
  Text result;
  result.letters.reserve(piece.text.size());
  std::vector<std::uint32_t> taken;
  const auto write = [&](std::string_view before, std::string_view after) {
    result.letters += after;
    if (piece.origins == nullptr) return;
    count_replacement(taken, character_count(before), character_count(after));
  };
  for (auto rest = piece.text; !rest.empty();) {
    auto grapheme = first_grapheme(rest);
    rest.remove_prefix(grapheme.size());
    if (grapheme.size() <= longest_grapheme) {
      if (const auto replacement = map.find(grapheme)) {
        write(grapheme, *replacement);
        continue;
      }
    }
    while (!grapheme.empty()) {
      keep_to_deadline(1);
      const auto character = grapheme.substr(0, character_at(grapheme, 0).size);
      write(character, map.find(character).value_or(character));
      grapheme.remove_prefix(character.size());
    }
  }
  if (piece.origins != nullptr) result.attribute_by_count(piece, taken);
  return result;
}

}  // namespace

Normalizer precompiled(std::string_view charsmap) {
  const auto map = std::make_shared<const Charsmap>(charsmap);
  Normalizer step{[map](const Piece& piece) { return apply_charsmap(*map, piece); }};
  if (map->starts_a_key(' ')) return step;
  step.can_stop_after = [map](std::string_view text) {
    utf8proc_int32_t state = 0;
    const bool moves_offsets = map->find(text) == std::string_view();
    return !text.empty() && !moves_offsets &&
           breaks_between(character_before(text, text.size()).code, U' ', state);
  };
  return step;
}

}  // namespace torchcdk::text
