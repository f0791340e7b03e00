#include "inputs/table/table.h"

#include <doctest/doctest.h>

#include "events/payload.h"
#include "tests/fakes.h"

namespace torchcdk {
namespace {

std::string table_reply(std::string_view body, std::string_view type) {
  Handler handler(fakes::table_spec());
  Payload payload(handler.spec(), body, type);
  Context context;
  return answer_payload(handler, payload, context, 10000);
}

TEST_CASE("a decimal comma does not split the cells of a table with no header") {
  for (const auto* body : {"40,5;B\n", "40,5\tB\n", "40.5,B\n"}) {
    CHECK(table_reply(body, "text/csv") ==
          R"({"predictions":[{"row":1,"id":null,"output":[[40.5,1]]}]})");
  }
}

}  // namespace
}  // namespace torchcdk
