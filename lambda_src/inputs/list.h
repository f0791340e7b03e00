#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/json.h"
#include "inputs/input.h"

namespace torchcdk {

/// Where the input's columns lie in the rows of a request that names its own.
struct ColumnOrder {
  std::size_t width = 0;
  std::vector<std::size_t> sources;  ///< for each of the input's columns, its place in a row
};

/// Matches a request's `columns` as a CSV header is matched. Gives nothing if they say nothing of
/// this input's order. Throws `invalid_input` if a column is missing or named twice.
std::optional<ColumnOrder> column_order(Json names, const Input& input, bool only_input);

/// Reads a flat or nested list into a tensor of the input's type, in the shape of its nesting.
/// Where the input has `columns`, an object may stand in place of an innermost list.
/// With an `order`, the rows are in the request's own columns, and come out in the input's.
/// Throws `invalid_input` for a ragged list or a value that the type cannot hold.
Tensor read_list(Json list, const Input& input,
                 const std::optional<ColumnOrder>& order = std::nullopt);

}  // namespace torchcdk
