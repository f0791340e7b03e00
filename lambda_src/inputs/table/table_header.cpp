#include "inputs/table/table_header.h"

#include <algorithm>

#include "core/json_text.h"
#include "inputs/table/csv_layout.h"

namespace torchcdk {

TableHeader::TableHeader(const Table& table) : width(table.needed()), places(table.names().size()) {
  for (std::size_t name = 0; name < width; ++name) places[name] = {name};
}

TableHeader::TableHeader(const Table& table, const CsvRecord& names)
    : width(names.ends.size()), places(find_names(names, table.names())) {}

std::size_t TableHeader::found() const {
  return std::ranges::count_if(places, [](const auto& cells) { return !cells.empty(); });
}

void TableHeader::refuse_repeats(const Table& table, const std::string& subject) const {
  for (std::size_t name = 0; name < places.size(); ++name) {
    if (places[name].size() < 2) continue;
    throw Error(ErrorKind::invalid_input,
                subject + " more than one column " + json_string(table.names()[name]) + ".");
  }
}

void TableHeader::require(const Table& table, const std::string& subject) const {
  refuse_repeats(table, subject);
  for (std::size_t name = 0; name < table.needed(); ++name) {
    if (!places[name].empty()) continue;
    throw Error(ErrorKind::invalid_input,
                subject + " no column " + json_string(table.names()[name]) + ".");
  }
}

}  // namespace torchcdk
