// Step Functions can read CSV and JSON Lines itself, but it drops backslashes and surplus cells
// without a word, and cannot pass on a row of over 256 KiB. So it is given only byte ranges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "handler/spec.h"
#include "inputs/table/csv_totals.h"

namespace torchcdk {

/// How much of a file's start is read to learn its form.
inline constexpr std::size_t file_head_bytes = std::size_t{512} * 1024;

/// A file's head without the line that it ends inside.
std::string_view whole_lines(std::string_view head);

/// Some whole rows of a file.
struct Slice {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::uint64_t row = 1;  ///< the number of the first, as an editor or a spreadsheet counts
  std::string etag;
  std::uint64_t totals_row = 0;  ///< the number of the file's row of totals, if it is among them

  static Slice from_json(Json json);
  [[nodiscard]] std::string to_json() const;
};

/// Whether the file is CSV, as opposed to JSON Lines, by its name. Throws if it is neither.
bool is_csv_file(const Location& file);

/// Cuts a file into slices, one piece after another.
class Slicer {
 public:
  /// Throws Error if the model cannot take the file that begins with `head`.
  Slicer(const Spec& spec, const Location& file, std::string_view head, std::uint64_t most_rows);

  /// The place before the first row of data, as a slice of no length.
  [[nodiscard]] const Slice& start() const { return start_; }

  /// Cuts `piece`, which begins at `next`, and moves `next` past the whole rows that it held.
  /// Those are added to `totals`.
  std::vector<Slice> cut(std::string_view piece, bool ends_file, Slice& next,
                         CsvTotals& totals) const;

 private:
  void skip_preamble(const Input& input, std::string_view text);
  void learn_decimal_mark(std::string_view rows);

  std::optional<char> delimiter_;  ///< of a CSV file
  std::vector<std::size_t> numeric_cells_;
  CsvNumbers numbers_{','};
  std::uint64_t most_rows_;
  Slice start_;
};

}  // namespace torchcdk
