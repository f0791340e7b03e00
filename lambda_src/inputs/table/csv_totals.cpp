#include "inputs/table/csv_totals.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <format>

#include "core/ascii.h"
#include "core/json_text.h"

namespace torchcdk {
namespace {

constexpr std::size_t fewest_summed_rows = 3;
/// Step Functions carries the sums of a bulk job, in 256 KiB with all else.
constexpr std::size_t most_summed_columns = 2048;

/// A spreadsheet saves its cells as rounded as it shows them, but adds them up before that.
bool is_sum(double total, double sum, std::size_t count) {
  const double gap = std::abs(total - sum);
  const double size = std::abs(sum);
  if (gap <= 1e-9) return true;
  if (gap > 1e-3 * size || (total == std::round(total) && sum == std::round(sum))) return false;
  double scale = 1;
  while (scale < 1e6 && std::abs(total * scale - std::round(total * scale)) > 1e-3) scale *= 10;
  return gap <= std::max(0.5 / scale * static_cast<double>(count + 1), 1e-6 * size);
}

}  // namespace

void CsvTotals::add(const CsvRecord& record, std::span<const std::size_t> cells,
                    const CsvNumbers& numbers) {
  if (record.ends.size() < cells.size()) return;
  sums_.resize(std::min(cells.size(), most_summed_columns));
  bool has_number = false;
  bool is_zeros = true;
  bool is_totals = count_ >= fewest_summed_rows;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    const auto number = numbers.find(record.cell(cells[i]));
    if (!number || !std::isfinite(sums_[i] + *number)) continue;
    has_number = true;
    is_zeros = is_zeros && *number == 0;
    is_totals = is_totals && is_sum(*number, sums_[i], count_);
    sums_[i] += *number;
  }
  if (!has_number) return;  // such as a note below the table
  ++count_;
  row_ = is_totals && !is_zeros ? record.number : 0;
}

std::string CsvTotals::to_json() const {
  std::string sums;
  for (const double sum : sums_) {
    if (!sums.empty()) sums += ',';
    append_number(sums, sum);
  }
  return std::format(R"({{"count":{},"row":{},"sums":[{}]}})", count_, row_, sums);
}

CsvTotals CsvTotals::from_json(Json json) {
  CsvTotals totals;
  simdjson::dom::array sums;
  std::uint64_t count = 0;
  std::uint64_t row = 0;
  if (json["count"].get(count) != simdjson::SUCCESS || json["row"].get(row) != simdjson::SUCCESS ||
      json["sums"].get(sums) != simdjson::SUCCESS) {
    throw invalid_input("The event's \"totals\" are not a file's sums.");
  }
  totals.count_ = count;
  totals.row_ = row;
  for (const Json sum : sums) {
    totals.sums_.push_back(parse_number<double>(simdjson::minify(sum)).value_or(0));
  }
  return totals;
}

Error totals_error(std::optional<std::size_t> row) {
  return invalid_input(
      (row ? std::format("CSV row {}", *row) : "The row") +
      " holds the sums of the rows above it. Delete it if it is a row of totals, or move "
      "it up if it is data.");
}

}  // namespace torchcdk
