#pragma once

#include <optional>
#include <string_view>

#include "inputs/table/number.h"

namespace torchcdk {

/// Reads the numbers of one CSV file. `1,234` and `1.234` may be a fraction or a thousand, so
/// they are taken only where the file's other cells show which mark is the decimal one. Only
/// `1.234` between commas needs no such word.
class CsvNumbers {
 public:
  explicit CsvNumbers(char delimiter) : delimiter_(delimiter) {}

  /// Learns the decimal mark from a cell, if that can be read in only one way.
  void observe(std::string_view cell);
  /// TRUE and FALSE are 1 and 0. Throws `invalid_input` with a cause such as "is empty".
  [[nodiscard]] Number read(std::string_view cell, DType type) const;

  /// The same two for a table task, whose numbers may have their thousands grouped.
  void observe_grouped(std::string_view cell);
  [[nodiscard]] double read_grouped(std::string_view cell) const;
  /// As `read_grouped`, but gives nothing where that throws.
  [[nodiscard]] std::optional<double> find(std::string_view cell) const;

 private:
  [[nodiscard]] std::optional<char> decimal_mark() const;

  char delimiter_;
  bool saw_point_ = false;
  bool saw_comma_ = false;
};

/// Whether the cell is a number, a boolean or a mark for a missing value, and so no column name.
bool is_csv_value(std::string_view cell);

}  // namespace torchcdk
