#include "inputs/table/csv_numbers.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <string>

#include "core/ascii.h"
#include "core/error.h"

namespace torchcdk {
namespace {

constexpr std::string_view unicode_minus = "\xE2\x88\x92";

/// Takes a comma, if there is one, as the decimal mark.
std::optional<Number> parse_cell(std::string_view cell) {
  if (const auto integer = parse_number<std::int64_t>(cell)) return *integer;
  if (const auto real = parse_number<double>(cell)) return *real;

  auto text = lower_case(cell);
  if (text == "true" || text == "false") return std::int64_t{text == "true"};
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  if (text.starts_with(unicode_minus)) text.replace(0, unicode_minus.size(), "-");
  std::ranges::replace(text, ',', '.');
  if (const auto integer = parse_number<std::int64_t>(text)) return *integer;
  if (const auto real = parse_number<double>(text)) return *real;
  return std::nullopt;
}

/// The mark in a cell that reads as thousands just as well: `12,345` but not `0,345` or `1,25`.
std::optional<char> doubtful_mark(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_of("0123456789.,"), cell.size()));
  const auto mark = cell.find_first_not_of("0123456789");
  const bool doubtful = mark >= 1 && mark <= 3 && cell.size() == mark + 4 && cell[0] != '0' &&
                        (cell[mark] == '.' || cell[mark] == ',') &&
                        std::ranges::all_of(cell.substr(mark + 1), is_digit);
  return doubtful ? std::optional(cell[mark]) : std::nullopt;
}

/// Reads `1,234.5` if `separator` is the comma, and `1.234,5` if it is the point. After any other,
/// either may be the decimal mark.
std::optional<Number> parse_grouped(std::string_view cell, char separator) {
  const auto start = cell.find_first_of("0123456789");
  auto at = cell.find_first_not_of("0123456789", start);
  if (at == std::string_view::npos || at - start > 3 || cell[start] == '0') return std::nullopt;
  std::string plain(cell.substr(0, at));
  for (; at + 4 <= cell.size() && cell[at] == separator; at += 4) {
    if (!std::ranges::all_of(cell.substr(at + 1, 3), is_digit)) return std::nullopt;
    plain += cell.substr(at + 1, 3);
  }
  const auto rest = cell.substr(at);
  if (!rest.empty() && (rest[0] == separator || (rest[0] != '.' && rest[0] != ',')))
    return std::nullopt;
  return parse_cell(plain.append(rest));
}

/// Reads `1 234,5` and `1'234.5`, with any of the spaces and apostrophes that spreadsheets write.
std::optional<Number> parse_spaced(std::string_view cell) {
  for (const std::string_view separator : {" ", "\u00A0", "\u202F", "'", "\u2019"}) {
    if (cell.find(separator) == std::string_view::npos) continue;
    std::string spaced;
    for (std::size_t at = 0; at < cell.size();) {
      const bool is_here = cell.substr(at).starts_with(separator);
      spaced += is_here ? ' ' : cell[at];
      at += is_here ? separator.size() : 1;
    }
    return parse_grouped(spaced, ' ');
  }
  return std::nullopt;
}

[[noreturn]] void refuse_doubtful(char mark) {
  throw invalid_input(
      std::string("has a '") + mark +
      "' that may mark decimals or thousands; save the file with commas between cells, "
      "decimal points and no thousands separators");
}

bool is_missing(std::string_view cell) {
  const std::initializer_list<std::string_view> marks = {"na", "n/a", "#n/a", "null", "none"};
  const bool formula_error = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  return formula_error || std::ranges::find(marks, lower_case(cell)) != marks.end();
}

}  // namespace

void CsvNumbers::observe(std::string_view cell) {
  const bool point = !saw_point_ && cell.find('.') != std::string_view::npos;
  const bool comma = !saw_comma_ && cell.find(',') != std::string_view::npos;
  if ((!point && !comma) || doubtful_mark(cell) || !parse_cell(cell)) return;
  saw_point_ |= point;
  saw_comma_ |= comma;
}

Number CsvNumbers::read(std::string_view cell, DType type) const {
  const auto number = parse_cell(cell);
  if (!number) {
    if (cell.empty()) throw invalid_input("is empty");
    if (is_missing(cell)) throw invalid_input("is marked as missing");
    throw invalid_input("is not a plain number; leave out units and thousands separators");
  }
  if (const auto mark = doubtful_mark(cell); mark && mark != decimal_mark()) refuse_doubtful(*mark);
  const auto* real = std::get_if<double>(&*number);
  if (real != nullptr && !is_floating(type) && std::abs(*real) >= 0x1p53) {
    throw invalid_input(misfit(type));
  }
  return *number;
}

void CsvNumbers::observe_grouped(std::string_view cell) {
  observe(cell);
  if (cell.find_first_of(".,") == cell.find_last_of(".,")) return;
  saw_point_ |= parse_grouped(cell, ',').has_value();
  saw_comma_ |= parse_grouped(cell, '.').has_value();
}

std::optional<double> CsvNumbers::find(std::string_view cell) const {
  if (cell.empty()) return std::nullopt;
  if (cell.size() < 5 || cell[cell.size() - 4] != '.') {
    if (const auto plain = parse_number<double>(cell)) return plain;
  }
  auto number = parse_cell(cell);
  if (!number) number = parse_grouped(cell, ',');
  if (!number) number = parse_grouped(cell, '.');
  if (!number) number = parse_spaced(cell);
  if (!number) return std::nullopt;
  if (const auto mark = doubtful_mark(cell)) {
    const auto decimal = decimal_mark();
    if (!decimal || (*mark == ',' && !saw_point_ && !saw_comma_)) return std::nullopt;
    if (mark != decimal) number = parse_grouped(cell, *mark).value_or(*number);
  }
  return std::visit([](auto value) { return static_cast<double>(value); }, *number);
}

double CsvNumbers::read_grouped(std::string_view cell) const {
  if (const auto number = find(cell)) return *number;
  if (const auto mark = doubtful_mark(cell); mark && parse_cell(cell)) refuse_doubtful(*mark);
  throw invalid_input("is not a plain number; leave out units and signs of currency");
}

// Where a thousand is written as 1.000, cells are not split by commas.
std::optional<char> CsvNumbers::decimal_mark() const {
  if (saw_comma_) return saw_point_ ? std::nullopt : std::optional(',');
  return saw_point_ || delimiter_ == ',' ? std::optional('.') : std::nullopt;
}

bool is_csv_value(std::string_view cell) { return parse_cell(cell) || is_missing(cell); }

}  // namespace torchcdk
