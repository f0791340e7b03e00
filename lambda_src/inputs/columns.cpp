#include "inputs/columns.h"

#include <algorithm>
#include <string>

#include "core/error.h"
#include "core/json_text.h"
#include "inputs/table/names.h"

namespace torchcdk {

std::optional<ColumnOrder> column_order(Json names, const Input& input, bool only_input) {
  simdjson::dom::array list;
  if (input.columns.empty() || names.get(list) != simdjson::SUCCESS) return std::nullopt;
  CsvRecord header;
  bool numbered = true;
  for (const Json name : list) {
    const auto number = as_integer(name);
    if (!number && !name.is_string()) return std::nullopt;
    numbered = numbered && number;
    add_name(header,
             number ? std::to_string(*number) : std::string(name.get_string().value_unsafe()));
  }
  const auto found = find_names(header, input.columns);
  // pandas numbers the columns that have no names, and with several inputs they may be another's.
  if ((numbered || !only_input) && std::ranges::all_of(found, &std::vector<std::size_t>::empty)) {
    return std::nullopt;
  }
  ColumnOrder order{.width = header.ends.size()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].size() != 1) {
      throw Error(ErrorKind::invalid_input, std::string("The request's \"columns\" have ") +
                                                (found[i].empty() ? "no " : "more than one ") +
                                                json_string(input.columns[i]) + ".");
    }
    order.sources.push_back(found[i].front());
  }
  return order;
}

}  // namespace torchcdk
