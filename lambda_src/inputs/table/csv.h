#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/error.h"
#include "inputs/input.h"
#include "inputs/request.h"
#include "inputs/table/csv_layout.h"
#include "inputs/table/csv_numbers.h"
#include "inputs/table/csv_records.h"
#include "inputs/table/csv_totals.h"

namespace torchcdk {

/// One row of data: a `[1, columns]` tensor, a text input's text, or why it cannot be read.
struct CsvRow {
  std::size_t number = 0;  ///< as a spreadsheet counts, the header and blank rows included
  std::variant<Tensor, std::string, Error> value;

  /// Views this row, or throws its error.
  [[nodiscard]] Request request() const;
};

/// Reads CSV as spreadsheets save it. One reader reads one file, or one part of it.
/// A bad row reaches the sink as an error. What spoils the whole file, such as a header that
/// lacks a column, is thrown as Error.
class CsvReader {
 public:
  using Sink = std::function<void(CsvRow)>;

  /// `input` must outlive the reader.
  CsvReader(const Input& input, Sink sink);

  void read_whole(std::string_view bytes);
  /// Reads a later part of the UTF-8 file that begins with `head`, its first 256 KB. The part
  /// starts with the row of data numbered `row`.
  void read_part(std::string_view head, std::string_view part, std::size_t row);
  /// Of the numbers that have been read.
  [[nodiscard]] const CsvTotals& totals() const { return totals_; }

 private:
  /// Learns the delimiter, the layout and the decimal mark. Gives the splitter for the rows.
  CsvSplitter study_head(std::string& head, bool is_whole);
  void observe(const CsvRecord& record);
  void take_record(const CsvRecord& record);
  [[nodiscard]] std::variant<Tensor, std::string, Error> read(const CsvRecord& record) const;

  const Input* input_;
  Sink sink_;
  std::optional<CsvLayout> layout_;
  std::optional<CsvNumbers> numbers_;
  CsvTotals totals_;
  bool past_first_row_ = false;
};

/// A whole file as one `[rows, columns]` tensor of the input's type. Throws its first error, or
/// that of a last row of totals.
Tensor read_csv(std::string_view bytes, const Input& input);

}  // namespace torchcdk
