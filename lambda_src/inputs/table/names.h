#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/json.h"
#include "inputs/table/csv_records.h"

// Matches the names in a header, or the keys of a row, to the settings' columns.
namespace torchcdk {

/// For each column, the cells that bear its name.
using NamePlaces = std::vector<std::vector<std::size_t>>;

void add_name(CsvRecord& header, std::string_view name);
/// The keys of a JSON object, as a header.
CsvRecord keys_of(Json object);

/// Letter case and separators do not count, but a closer spelling outranks the others.
NamePlaces find_names(const CsvRecord& header, const std::vector<std::string>& names);

struct NearName {
  std::size_t name;
  std::size_t cell;
};

/// A column that is absent, and a cell that names no column but was likely meant for it: that is
/// a slip or two away. For the first `needed` columns, it may also be cut short or have more words.
std::optional<NearName> find_near_name(const CsvRecord& header,
                                       const std::vector<std::string>& names,
                                       const NamePlaces& places, std::size_t needed);

}  // namespace torchcdk
