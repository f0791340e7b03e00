// Any bytes, as a table's CSV or JSON, give rows or an Error.
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

#include "events/table_batch.h"

namespace {

constexpr std::string_view columns = R"({"names":["age","plan","id"],"keep":[2],"inputs":[
  {"type":"float","shape":[1,3],"columns":[{"name":0,"fill":1,"mean":0,"stddev":2},
    {"name":1,"mean":0,"stddev":1,"exact":{"A":0,"7":1},"folded":{"a":0},"numbered":[[7,1]],
     "ignores_unknown":true,"is_one_hot":true,"width":2}]},
  {"type":"byte","shape":[1],"columns":[{"name":0,"mean":0,"stddev":1}]}]})";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace torchcdk;
  static const Table table(columns);
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    const auto rows = text.starts_with('{') ? rows_of_json(table, JsonDocument(text).root())
                                            : rows_of_csv(table, text);
    for (const TableRow& row : rows) {
      if (const auto* values = std::get_if<Tensor>(&row.values))
        std::ignore = table.inputs(*values);
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
