#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "core/json.h"
#include "core/tensor.h"

namespace torchcdk {

/// A single input's value with no JSON around it: an image file, text or raw tensor bytes.
struct RawBytes {
  std::string_view bytes;
  bool is_text = false;
};

/// One item of a batch, which may be a request or, with one input, the bare value.
struct Instance {
  Json json;
  std::optional<Json> columns = std::nullopt;  ///< those that the batch names for all its items
  std::optional<Json> batch = std::nullopt;    ///< the whole request, whose options hold for each
};

using TextList = std::span<const std::string_view>;

struct TypedField {
  std::string_view name;
  std::variant<Json, std::string_view, bool, std::size_t, TextList> value;
};

/// What a peer's route asks of its task. Hand-edited code is given the same as JSON.
struct TypedRequest {
  std::span<const TypedField> fields;
  std::span<const TypedField> parameters;
};

/// One thing to answer. It views memory that its maker keeps alive.
/// A Tensor, as CSV and NPY give, is the single input's value in the input's own type.
using Request = std::variant<Json, Instance, RawBytes, Tensor, TypedRequest>;

}  // namespace torchcdk
