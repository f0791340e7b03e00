#include "events/model_field.h"

#include <algorithm>

#include "core/ascii.h"
#include "inputs/table/table_json.h"

namespace torchcdk {

Address Address::of(Json request) {
  const auto holds_rows = [&](std::string_view key) {
    const auto value = member(request, key);
    return value && (value->is_array() || value->is_object() || key == "csv");
  };
  return {.model = std::string(string_member(request, "model").value_or("")),
          .describes = string_member(request, "action") == "describe",
          .has_rows = std::ranges::any_of(std::array{"data", "inputs", "body", "instances", "csv"},
                                          holds_rows)};
}

Address Address::of(std::string_view text) { return of(table_document(text).root()); }

Handler& Address::open(Models& models, Context& context) const {
  Handler& handler = models.open(model, context);
  const auto& table = handler.spec().table;
  const auto is_the_field = [](const std::string& column) { return lower_case(column) == "model"; };
  if (table && models.lists(model) && !has_rows && !describes &&
      std::ranges::any_of(table->names(), is_the_field)) {
    throw invalid_input(R"(The table has a column "model", and that field also names the model. )"
                        R"(Put the row under "data".)");
  }
  return handler;
}

}  // namespace torchcdk
