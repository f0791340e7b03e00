#include "inputs/table/names.h"

#include <simdutf.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "inputs/table/csv_numbers.h"
#include "inputs/table/utf8.h"

namespace torchcdk {
namespace {

using Letters = std::u32string;

/// More than this, a cell is no spelling of a name.
constexpr std::size_t most_extra_bytes = 64;

/// For the Latin, Greek and Cyrillic alphabets. The locale's tables are not on Lambda.
char32_t small_letter(char32_t c) {
  const auto within = [c](char32_t first, char32_t last) { return first <= c && c <= last; };
  if (within(U'A', U'Z') || (within(U'À', U'Þ') && c != U'×') || within(U'Α', U'Ω') ||
      within(U'А', U'Я')) {
    return c + 32;
  }
  if (within(U'Ѐ', U'Џ')) return c + 80;
  if (within(U'Ā', U'į') || within(U'Ĳ', U'ķ') || within(U'Ŋ', U'ŷ')) return c | 1U;
  if (within(U'Ĺ', U'ň') || within(U'Ź', U'ž')) return c + c % 2;
  return c == U'ς' ? U'σ' : c;
}

bool is_separator(char32_t c) {
  return std::u32string_view(U" _-./:\t\r\n\u00A0").find(c) != std::u32string_view::npos;
}

bool is_numeral(char32_t c) { return c >= U'0' && c <= U'9'; }

/// numpy.savetxt puts "# " before a header.
Letters letters_of(std::string_view name) {
  if (name.starts_with("# ")) name.remove_prefix(2);
  const auto text = simdutf::validate_utf8(name.data(), name.size()) ? std::string(name)
                                                                     : from_windows_1252(name);
  Letters letters(text.size(), 0);
  letters.resize(simdutf::convert_utf8_to_utf32(text.data(), text.size(), letters.data()));
  return letters;
}

/// "Sepal Length" and "sepal_length" fold alike.
Letters without_case(std::string_view name) {
  Letters letters = letters_of(name);
  for (char32_t& c : letters) c = c == U' ' ? U'_' : small_letter(c);
  return letters;
}

/// And "sepalLength" too. But "lag_1_2" is not "lag_12", nor is the number -1 a column "1".
Letters without_separators(std::string_view name) {
  if (is_csv_value(name)) return without_case(name);
  Letters joined;
  bool is_apart = false;
  for (const char32_t c : without_case(name)) {
    if (is_separator(c)) {
      is_apart = true;
      continue;
    }
    if (std::exchange(is_apart, false) && is_numeral(c) && !joined.empty() &&
        is_numeral(joined.back())) {
      joined += U'_';
    }
    joined += c;
  }
  return joined;
}

/// The signs of ASCII and Latin-1, and the blocks from punctuation to arrows.
bool is_sign(char32_t c) {
  if (c < 0x80) return !is_numeral(c) && (c < U'a' || c > U'z') && c != U'+';
  if (c < 0xC0) return std::u32string_view(U"ª²³µ¹º¼½¾").find(c) == std::u32string_view::npos;
  return c == U'×' || c == U'÷' || (c >= 0x2000 && c < 0x2070) || (c >= 0x20A0 && c < 0x2C00);
}

/// skl2onnx names the input for "Price ($)" "Price____", and that for "2nd" "_2nd".
Letters as_identifier(std::string_view name) {
  Letters letters = without_case(name);
  if (is_csv_value(name)) return letters;
  std::ranges::replace_if(letters, is_sign, U'_');
  return !letters.empty() && is_numeral(letters.front()) ? U'_' + letters : letters;
}

struct Folds {
  Letters (*name)(std::string_view);
  Letters (*cell)(std::string_view);
};

/// Gives the columns that have no cell yet those that fold as they do. A cell that two columns
/// could claim goes to neither.
void match_folded(const CsvRecord& header, const std::vector<std::string>& names, Folds fold,
                  std::vector<std::size_t>& spare, NamePlaces& found) {
  if (spare.empty() || std::ranges::none_of(found, &std::vector<std::size_t>::empty)) return;
  std::unordered_map<Letters, std::optional<std::size_t>> absent;
  for (std::size_t name = 0; name < names.size(); ++name) {
    if (!found[name].empty()) continue;
    const auto [entry, is_new] = absent.emplace(fold.name(names[name]), name);
    if (!is_new) entry->second.reset();
  }
  absent.erase(Letters());
  std::erase_if(spare, [&](std::size_t cell) {
    const auto match = absent.find(fold.cell(header.cell(cell)));
    if (match == absent.end()) return false;
    if (match->second) found[*match->second].push_back(cell);
    return true;
  });
}

/// The words of "monthlySpend_usd", sorted.
std::vector<Letters> words_of(std::string_view name) {
  std::vector<Letters> words(1);
  bool after_small = false;
  for (const char32_t c : letters_of(name)) {
    const bool is_capital = small_letter(c) != c;
    const bool is_mark = is_separator(c) || c == U'(' || c == U')' || c == U'[' || c == U']';
    if (is_mark || (is_capital && after_small)) words.emplace_back();
    if (!is_mark) words.back() += small_letter(c);
    after_small = !is_capital && !is_mark;
  }
  std::erase(words, Letters());
  std::ranges::sort(words);
  return words;
}

/// How many letters must be added, dropped, changed or swapped with a neighbour.
std::size_t slips_between(const Letters& one, const Letters& other) {
  std::array<std::vector<std::size_t>, 3> rows;
  rows.fill(std::vector<std::size_t>(other.size() + 1));
  auto& [older, old, row] = rows;
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= one.size(); ++i) {
    std::ranges::rotate(rows, rows.begin() + 1);
    row[0] = i;
    for (std::size_t j = 1; j <= other.size(); ++j) {
      const std::size_t changed = one[i - 1] == other[j - 1] ? 0 : 1;
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + changed});
      if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

class Spelling {
 public:
  explicit Spelling(std::string_view name)
      : letters_(without_separators(name)), words_(words_of(name)) {
    for (const char32_t c : letters_) alphabet_ |= std::uint64_t{1} << (c % 64);
  }

  [[nodiscard]] bool is_misspelt_as(const Spelling& key) const {
    const std::size_t size = letters_.size();
    const std::size_t most = size < 3 ? 0 : size < 6 ? 1 : size < 12 ? 2 : 3;
    const auto [shorter, longer] = std::minmax({size, key.letters_.size()});
    return longer - shorter <= most &&
           std::cmp_less_equal(std::popcount(alphabet_ ^ key.alphabet_), 2 * most) &&
           slips_between(letters_, key.letters_) <= most;
  }

  [[nodiscard]] bool is_reworded_as(const Spelling& key) const {
    const std::size_t size = key.letters_.size();
    const bool is_cut =
        size >= 3 && 2 * size >= letters_.size() && letters_.starts_with(key.letters_);
    const bool is_part = size >= 4 && std::ranges::includes(words_, key.words_);
    return is_cut || is_part || (!words_.empty() && std::ranges::includes(key.words_, words_));
  }

 private:
  Letters letters_;
  std::vector<Letters> words_;
  std::uint64_t alphabet_ = 0;  ///< which letters it has, to rule most pairs out at once
};

}  // namespace

void add_name(CsvRecord& header, std::string_view name) {
  header.text += name;
  header.ends.push_back(header.text.size());
}

CsvRecord keys_of(Json object) {
  CsvRecord keys;
  for (const auto entry : simdjson::dom::object(object)) add_name(keys, entry.key);
  return keys;
}

NamePlaces find_names(const CsvRecord& header, const std::vector<std::string>& names) {
  std::unordered_map<std::string_view, std::size_t> exact;
  for (std::size_t name = 0; name < names.size(); ++name) exact.emplace(names[name], name);
  NamePlaces found(names.size());
  std::vector<std::size_t> spare;
  for (std::size_t cell = 0; cell < header.ends.size(); ++cell) {
    auto match = exact.find(header.raw(cell));
    if (match == exact.end()) match = exact.find(header.cell(cell));
    (match == exact.end() ? spare : found[match->second]).push_back(cell);
  }
  match_folded(header, names, {without_case, without_case}, spare, found);
  match_folded(header, names, {without_separators, without_separators}, spare, found);
  match_folded(header, names, {without_case, as_identifier}, spare, found);
  return found;
}

std::optional<NearName> find_near_name(const CsvRecord& header,
                                       const std::vector<std::string>& names,
                                       const NamePlaces& places, std::size_t needed) {
  std::vector<bool> is_known(header.ends.size());
  for (const auto& cells : places) {
    for (const std::size_t cell : cells) is_known[cell] = true;
  }
  if (std::ranges::count(is_known, false) == 0) return std::nullopt;
  std::vector<std::pair<std::size_t, Spelling>> absent;
  std::size_t longest = 0;
  for (std::size_t name = 0; name < names.size(); ++name) {
    if (!places[name].empty()) continue;
    absent.emplace_back(name, names[name]);
    longest = std::max(longest, names[name].size());
  }
  for (std::size_t cell = 0; cell < is_known.size() && !absent.empty(); ++cell) {
    if (is_known[cell] || header.cell(cell).size() > longest + most_extra_bytes) continue;
    const Spelling key(header.cell(cell));
    for (const auto& [name, spelling] : absent) {
      if (spelling.is_misspelt_as(key) || (name < needed && spelling.is_reworded_as(key))) {
        return NearName{name, cell};
      }
    }
  }
  return std::nullopt;
}

}  // namespace torchcdk
