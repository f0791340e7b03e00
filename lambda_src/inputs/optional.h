#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "inputs/input.h"
#include "inputs/request.h"

// The inputs that have a default.
namespace torchcdk {

/// Whether a value with no name, such as a file or a table, can only be the first input's.
bool has_one_main_input(std::span<const Input> inputs);

bool is_optional_input(std::span<const Input> inputs, std::string_view name);

/// Whether a JSON object has an input's field, and so is one request. An optional input's field
/// does not show that, since a batch may have it for all its items.
bool has_input_field(std::span<const Input> inputs, Json request);

/// What the request gives an optional input: at its top level or in its `parameters`, and failing
/// that in either place of its batch. Throws `invalid_input` if it has only a misspelt name.
std::optional<Json> optional_value(const Input& input, std::span<const Input> inputs,
                                   const Request& request);

/// The JSON members that describe an optional input, after a comma. Empty for any other name.
std::string default_members(std::span<const Input> inputs, std::string_view name);

}  // namespace torchcdk
