#include "inputs/table/table_header.h"

#include <algorithm>

#include "core/json_text.h"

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
    throw invalid_input(subject + " more than one column " + json_string(table.names()[name]) +
                        ".");
  }
}

void TableHeader::require(const Table& table, const std::string& subject) const {
  refuse_repeats(table, subject);
  for (std::size_t name = 0; name < table.needed(); ++name) {
    if (!places[name].empty()) continue;
    throw invalid_input(subject + " no column " + json_string(table.names()[name]) + ".");
  }
}

void TableHeader::require_kept(const Table& table, const std::string& subject) const {
  for (const std::size_t name : table.kept()) {
    if (!places[name].empty()) continue;
    throw invalid_input(subject + " no column " + json_string(table.names()[name]) +
                        ", which `keep` copies into each reply.");
  }
}

std::optional<Error> TableHeader::misspelling(const Table& table, const CsvRecord& names) const {
  const auto near = find_near_name(names, table.names(), places, table.needed());
  if (!near) return std::nullopt;
  const auto column = json_string(table.names()[near->name]);
  return invalid_input("The row has no column " + column + ", but has " +
                       json_string(names.cell(near->cell)) + ". Correct that name, or send " +
                       column + " as null if its value is missing.");
}

}  // namespace torchcdk
