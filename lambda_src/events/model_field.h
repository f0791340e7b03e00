#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/context.h"
#include "core/json.h"
#include "handler/models.h"

// How a JSON request picks one of several models: by its field `model`.
namespace torchcdk {

/// What a request tells a function before its model is known.
struct Address {
  std::string model;       ///< empty if it names none
  bool describes = false;  ///< whether its action is `describe`
  bool has_rows = false;   ///< whether it has a list or an object, where a table's rows may lie

  [[nodiscard]] static Address of(Json request);
  /// Throws `invalid_json`.
  [[nodiscard]] static Address of(std::string_view text);

  /// The model that it names. Throws as `Models::open` does, and also if that is a table's which
  /// would take the name for a cell.
  Handler& open(Models& models, Context& context) const;
};

}  // namespace torchcdk
