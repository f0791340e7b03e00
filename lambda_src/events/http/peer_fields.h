#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/json.h"

// Reads the fields of a peer's request. A null is an absent field, and a fault throws Error.
namespace torchcdk::peer {

using Texts = std::vector<std::string_view>;

/// An `invalid_input` that names the field.
Error bad_field(std::string_view name, std::string_view fault);
Error wrong_kind(Json value, std::string_view name, std::string_view expected);

Json required(Json body, std::string_view name);
std::string_view as_text(Json value, std::string_view name);
/// Throws `empty_batch` for a list with nothing in it.
simdjson::dom::array as_list(Json value, std::string_view name);
Texts as_texts(Json value, std::string_view name);

std::string_view text(Json body, std::string_view name);
std::optional<std::string_view> optional_text(Json body, std::string_view name);

}  // namespace torchcdk::peer
