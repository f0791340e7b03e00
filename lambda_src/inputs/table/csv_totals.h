#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/json.h"
#include "inputs/table/csv_numbers.h"
#include "inputs/table/csv_records.h"

namespace torchcdk {

/// Adds up a file's columns as its rows go by, to tell whether it ends in a row of their sums.
class CsvTotals {
 public:
  /// `cells` are the places of the numbers that the model takes.
  void add(const CsvRecord& record, std::span<const std::size_t> cells, const CsvNumbers& numbers);

  /// The number of the last row with numbers, if they are the sums of three or more above; else 0.
  [[nodiscard]] std::size_t row() const { return row_; }

  /// To go on in another invocation.
  [[nodiscard]] std::string to_json() const;
  static CsvTotals from_json(Json json);

 private:
  std::vector<double> sums_;
  std::size_t count_ = 0;
  std::size_t row_ = 0;
};

/// What such a row gets in place of an answer.
Error totals_error(std::size_t row);

}  // namespace torchcdk
