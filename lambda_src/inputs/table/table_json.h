#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "inputs/request.h"
#include "inputs/table/table.h"

// Rows of a table as JSON holds them.
namespace torchcdk {

using RowSink = std::function<void(TableRow)>;

/// Parses JSON in which a gap may be a bare `NaN`, as Python writes it.
JsonDocument table_document(std::string_view text);

/// The row of a request: an object, or a list in the order of the settings' columns.
TableRow row_of(const Table& table, const Request& request);

/// Whether the object has nothing but `key`, and what may stand beside a batch's rows.
bool is_only_wrapper(Json object, std::string_view key);

/// What holds the rows of a request that is a batch: a list, or the text of a CSV file.
std::optional<Json> table_in(const Table& table, Json request);

/// Takes objects, or lists whose cells `columns` names. Throws if those lack one that is needed.
void read_json_rows(const Table& table, simdjson::dom::array rows, std::optional<Json> columns,
                    const RowSink& sink);

}  // namespace torchcdk
