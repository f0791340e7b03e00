#include "inputs/table/table.h"

#include <doctest/doctest.h>

#include "events/payload.h"
#include "tests/fakes.h"

namespace torchcdk {
namespace {

constexpr std::string_view with_no_keep = R"({"names":["age","plan"],"keep":[],"inputs":[
  {"type":"float","shape":[1,2],"columns":[{"name":0,"mean":0,"stddev":1},
    {"name":1,"fill":0,"mean":0,"stddev":1,"exact":{"A":0,"B":1},"folded":{},"numbered":[],
     "ignores_unknown":false,"is_one_hot":false,"width":1}]}]})";

std::string table_reply(std::string_view body, std::string_view type) {
  Handler handler(fakes::table_spec());
  Payload payload(handler.spec(), body, type);
  Context context;
  return answer_payload(handler, payload, context, 10000);
}

TEST_CASE("a decimal comma does not split the cells of a table with no header") {
  for (const auto* body : {"40,5;B\n", "40,5\tB\n", "40.5,B\n"}) {
    const auto rows = rows_of_csv(Table(with_no_keep), body);
    CHECK(std::get<Tensor>(rows.at(0).values).values<double>()[0] == 40.5);
  }
}

TEST_CASE("a table of one column keeps the row that pandas writes for a missing value") {
  const Table table(R"({"names":["a"],"keep":[],"inputs":[{"type":"float","shape":[1,1],
    "columns":[{"name":0,"fill":7,"mean":0,"stddev":1}]}]})");
  const auto rows = rows_of_csv(table, "a\n1\n\"\"\n2\n");
  REQUIRE(rows.size() == 3);
  CHECK(std::get<Tensor>(rows[1].values).values<double>()[0] == 7);
}

TEST_CASE("a note below a row of totals does not hide it") {
  const auto rows = rows_of_csv(Table(with_no_keep), "age,plan\n1,A\n2,B\n4,A\n7,\nAs of May,\n");
  CHECK(std::holds_alternative<Tensor>(rows.at(2).values));
  CHECK(std::holds_alternative<Error>(rows.at(3).values));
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
