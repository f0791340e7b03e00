#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "engines/manifest.h"
#include "inputs/table/table.h"
#include "outputs/reply.h"

// A table's answers, each beside what is kept of its row.
namespace torchcdk {

/// The row's kept columns, as fields of a reply.
Reply kept_fields(const Table& table, const TableRow& row);

/// The same as JSON members, each with a comma after it.
std::string kept_members(const Table& table, const TableRow& row);

/// Writes the kept columns, the best class or the prediction, and the error.
class TableCsv {
 public:
  TableCsv(const Table& table, const Output& output, const Manifest& manifest);
  /// After `postprocess`: in place of the answer, a column for each field of any of the outcomes.
  TableCsv(const Table& table, std::span<const Outcome> outcomes);

  [[nodiscard]] const std::string& header() const { return header_; }
  [[nodiscard]] std::string line(const TableRow& row, const Outcome& outcome) const;

 private:
  void add_column(std::string_view name);

  std::string header_;
  std::vector<std::string> kept_names_;  ///< if `postprocess` may have changed those columns
  std::vector<std::string> fields_;
  std::size_t answer_cells_ = 1;
};

}  // namespace torchcdk
