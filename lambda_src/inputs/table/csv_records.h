#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace torchcdk {

/// Takes off no-break spaces too.
std::string_view without_spaces(std::string_view text);

/// One row of a CSV file, with its quoting undone.
struct CsvRecord {
  std::size_t number = 1;  ///< as a spreadsheet counts, blank rows included
  bool stray_quote = false;
  std::string text;                 ///< all cells, end to end
  std::vector<std::uint32_t> ends;  ///< where each cell ends in `text`

  /// The cell as written; empty past the row's end.
  [[nodiscard]] std::string_view raw(std::size_t index) const;
  /// The cell without the spaces around it.
  [[nodiscard]] std::string_view cell(std::size_t index) const;
  /// The number of cells up to the last that is not empty.
  [[nodiscard]] std::size_t width() const;
  /// Why it is no row of a table so wide, such as "has text after a closing quote"; else "".
  [[nodiscard]] std::string fault(std::size_t table_width) const;
  /// For messages: "CSV row 3".
  [[nodiscard]] std::string name() const { return "CSV row " + std::to_string(number); }
};

/// Splits UTF-8 text, fed in pieces of any size, into the rows that are not blank (RFC 4180, with
/// any line ending). Throws Error for a quote that never closes or a row that never ends.
class CsvSplitter {
 public:
  using Sink = std::function<void(const CsvRecord&)>;

  CsvSplitter(char delimiter, Sink sink);
  void start_at(std::size_t row) { record_.number = row; }
  void feed(std::string_view text);
  void finish();

 private:
  enum class State : std::uint8_t { cell_start, plain, quoted, quote_seen, closed };

  void take(char c);
  void end_cell();
  void end_record();
  [[nodiscard]] std::size_t cell_begin() const;

  char delimiter_;
  Sink sink_;
  CsvRecord record_;
  State state_ = State::cell_start;
  bool after_return_ = false;
};

}  // namespace torchcdk
