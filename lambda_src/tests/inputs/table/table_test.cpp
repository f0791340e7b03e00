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

TEST_CASE("a kept column does not make a row of an object that has none of the model's") {
  CHECK(fakes::error_of([] { table_reply(R"({"id":7,"features":{"age":40}})", ""); }) ==
        R"(InvalidInput: The row has no column "age".)");
  CHECK(table_reply(R"({"id":7})", "") == R"({"output":[[30,0]],"id":7})");
  CHECK(table_reply(R"({"id":7,"age":40,"name":"Ann"})", "") == R"({"output":[[40,0]],"id":7})");
}

TEST_CASE("a row's own member called data does not take its place") {
  for (const auto* body : {R"({"age":40,"data":{}})", R"({"age":40,"body":{"size":1}})",
                           R"({"age":40,"inputs":[1]})", R"({"data":{"age":40}})"}) {
    CHECK(table_reply(body, "") == R"({"output":[[40,0]],"id":null})");
  }
}

TEST_CASE("a bare Infinity fails its own row") {
  const auto reply = table_reply(R"([{"age":-Infinity},{"id":"Infinity","age":40}])", "");
  CHECK(reply.starts_with(R"({"predictions":[{"id":null,"error":)"));
  CHECK(reply.ends_with(R"({"id":"Infinity","output":[[40,0]]}]})"));
}

TEST_CASE("a table's lines of JSON need no content type, even with NaN in the first") {
  CHECK(table_reply("{\"age\":NaN}\n{\"age\":40}\n", "") ==
        R"({"predictions":[{"id":null,"output":[[30,0]]},{"id":null,"output":[[40,0]]}]})");
}

}  // namespace
}  // namespace torchcdk
