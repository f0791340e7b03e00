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
#include "inputs/table/utf8.h"

namespace torchcdk {

/// One row of data: a `[1, columns]` tensor, a text input's text, or why it cannot be read.
struct CsvRow {
  std::size_t number = 0;  ///< as a spreadsheet counts, the header and blank rows included
  std::variant<Tensor, std::string, Error> value;

  /// Views this row, or throws its error.
  [[nodiscard]] Request request() const;
};

/// Reads CSV as spreadsheets save it, in pieces of any size and in bounded memory.
/// A bad row reaches the sink as an error. What spoils the whole file, such as a header that
/// lacks a column, is thrown as Error, after which the reader is spent.
class CsvReader {
 public:
  using Sink = std::function<void(CsvRow)>;

  /// `input` must outlive the reader.
  CsvReader(const Input& input, Sink sink);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader() = default;

  /// Call first to read only a later part of the file that begins with `head`, its first 256 KB.
  /// What is fed next starts the row of data numbered `row`.
  void start_at(std::string_view head, std::size_t row);
  void feed(std::string_view bytes);
  void finish();
  /// Of the numbers that have been fed.
  [[nodiscard]] const CsvTotals& totals() const { return totals_; }

 private:
  void take_text(std::string_view text, bool last);
  void study_head(bool last);
  void observe(const CsvRecord& record);
  void take_record(const CsvRecord& record);
  [[nodiscard]] std::variant<Tensor, std::string, Error> read(const CsvRecord& record) const;

  const Input* input_;
  Sink sink_;
  Utf8Stream utf8_;
  std::string head_;  ///< held back until it shows the delimiter, the layout and the decimal mark
  std::optional<CsvSplitter> splitter_;
  std::optional<CsvLayout> layout_;
  std::optional<CsvNumbers> numbers_;
  CsvTotals totals_;
  bool past_first_row_ = false;
};

/// A whole file as one `[rows, columns]` tensor of the input's type. Throws its first error, or
/// that of a last row of totals.
Tensor read_csv(std::string_view bytes, const Input& input);

}  // namespace torchcdk
