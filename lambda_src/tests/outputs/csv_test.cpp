#include "outputs/csv.h"

#include <doctest/doctest.h>

#include <numeric>

namespace torchcdk {
namespace {

std::string counted(const Shape& shape, std::size_t max_bytes = 100) {
  const Tensor tensor(DType::i32, shape);
  std::iota(tensor.values<std::int32_t>().begin(), tensor.values<std::int32_t>().end(), 0);
  return to_csv({"output", tensor}, max_bytes);
}

std::string text(const std::string& value) { return to_csv({"label", value}, 100); }

TEST_CASE("a CSV reply has a row for each entry of the first axis") {
  CHECK(counted({}) == "0\n");
  CHECK(counted({2}) == "0\n1\n");
  CHECK(counted({2, 1, 2}) == "0,1\n2,3\n");
  CHECK(counted({0, 2}).empty());
  CHECK_THROWS_AS(counted({100}), Error);
}

TEST_CASE("labels stay text in a CSV reply") {
  CHECK(to_csv({"classes", Classes{{7, "a, \"b\"\n", 0.5F}}}, 100) ==
        "index,label,probability\n7,\"a, \"\"b\"\"\n\",0.5\n");
  CHECK(text("=1+1") == "\"'=1+1\"\n");
  CHECK(text("-1+A1") == "\"'-1+A1\"\n");
  CHECK(text("-1") == "\"-1\"\n");
  CHECK(text("+") == "\"+\"\n");
}

TEST_CASE("records have a column for each value, and the classes of several rows name theirs") {
  const Tensor box(DType::i32, {2});
  std::iota(box.values<std::int32_t>().begin(), box.values<std::int32_t>().end(), 3);
  const ReplyField found{"found", ReplyRecords{{number_field("score", 0.5F), {"box", box}}}};
  CHECK(to_csv(found, 100) == "score,box_0,box_1\n0.5,3,4\n");
  CHECK(to_json(Reply{found}, 100) == R"({"found":[{"score":0.5,"box":[3,4]}]})");
  CHECK(to_csv({"classes", ClassRows{{{1, "a", 1}}, {{0, "b", 0.5F}}}}, 100) ==
        "row,index,label,probability\n0,1,\"a\",1\n1,0,\"b\",0.5\n");
}

}  // namespace
}  // namespace torchcdk
