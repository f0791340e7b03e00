#pragma once

#include "core/json.h"
#include "inputs/columns.h"
#include "inputs/input.h"

namespace torchcdk {

/// Reads a flat or nested list into a tensor of the input's type, in the shape of its nesting.
/// Where the input has `columns`, an object may stand in place of an innermost list.
/// With an `order`, the rows are in the request's own columns, and come out in the input's.
/// Throws `invalid_input` for a ragged list or a value that the type cannot hold.
Tensor read_list(Json list, const Input& input,
                 const std::optional<ColumnOrder>& order = std::nullopt);

}  // namespace torchcdk
