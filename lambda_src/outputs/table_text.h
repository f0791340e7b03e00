#pragma once

#include <cstddef>
#include <string>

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

  [[nodiscard]] const std::string& header() const { return header_; }
  [[nodiscard]] std::string line(const TableRow& row, const Outcome& outcome) const;

 private:
  std::string header_;
  std::size_t answer_cells_ = 1;
};

}  // namespace torchcdk
