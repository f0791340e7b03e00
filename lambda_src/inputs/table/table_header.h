#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "inputs/table/csv_records.h"
#include "inputs/table/names.h"
#include "inputs/table/table.h"

namespace torchcdk {

/// Where a request's rows hold each of a table's columns.
struct TableHeader {
  TableHeader() = default;
  /// Of rows with no names: the columns that the model needs, in their order.
  explicit TableHeader(const Table& table);
  TableHeader(const Table& table, const CsvRecord& names);

  /// How many of the table's names it has.
  [[nodiscard]] std::size_t found() const;
  /// All three throw `invalid_input` with a sentence that `subject` opens, such as "The row has".
  void refuse_repeats(const Table& table, const std::string& subject) const;
  void require(const Table& table, const std::string& subject) const;
  void require_kept(const Table& table, const std::string& subject) const;
  /// The error of each row, if one of `names`, which this was made from, seems to be a slip.
  [[nodiscard]] std::optional<Error> misspelling(const Table& table, const CsvRecord& names) const;

  /// Sets one cell for each of the table's names, with `at` giving that of a place in the row.
  void pick(std::vector<Cell>& cells, const auto& at) const {
    cells.assign(places.size(), {});
    for (std::size_t name = 0; name < places.size(); ++name) {
      if (!places[name].empty()) cells[name] = at(places[name].front());
    }
  }

  std::size_t width = 0;
  NamePlaces places;
};

}  // namespace torchcdk
