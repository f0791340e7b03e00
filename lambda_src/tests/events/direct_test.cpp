#include "events/direct.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/fakes.h"

namespace torchcdk {
namespace {

std::string ask(Handler& handler, std::string_view request, Context context = {}) {
  std::string reply;
  const auto error = fakes::error_of(
      [&] { reply = answer_direct(handler, JsonDocument(request).root(), context, 100'000); });
  return reply + error;
}

std::string ask(const Input& input, std::string_view request) {
  Handler handler(fakes::echo_spec(input));
  return ask(handler, request);
}

/// An echoing handler whose manifest says that rows are independent.
std::unique_ptr<Handler> stacking_handler(bool is_warm = true) {
  Spec spec = fakes::echo_spec({.name = "data", .type = DType::f32, .shape = {1, -1}});
  spec.model = std::filesystem::temp_directory_path() / ("echo-" + std::to_string(::getpid()));
  std::ofstream(spec.model + ".json")
      << R"({"version": 1, "name": "echo", "sha256": "", "format": "torchscript",
             "rows_independent": true, "inputs": [], "outputs": [], "files": {}})";
  auto handler = std::make_unique<Handler>(spec);
  std::filesystem::remove(spec.model + ".json");
  if (is_warm) handler->pace().note(1000, Milliseconds(1));
  return handler;
}

const std::vector<Shape>& passes_of(const Handler& handler) {
  return dynamic_cast<fakes::EchoEngine&>(handler.engine()).passes;
}

TEST_CASE("a flat list takes its sizes from fields, and a nested one brings its own") {
  const Input input{.name = "x", .type = DType::i32, .shape = {1, "h", "w"}};
  const std::string reply = R"({"output":[[[1,2,3],[4,5,6]]]})";
  CHECK(ask(input, R"({"x": [1,2,3,4,5,6], "h": 2.0, "w": 3})") == reply);
  CHECK(ask(input, R"({"x": [[[1,2,3],[4,5,6]]]})") == reply);
  CHECK(ask(input, R"({"body": [[1,2,3],[4,5,6]]})") == reply);
  CHECK(ask(input, R"({"x": [[1,2,3],[4,5,6]], "h": 3})") ==
        R"(InvalidInput: Field "x": Got the shape [1, 2, 3]; expected [1, h=3, w].)");
  CHECK(ask(input, R"({"x": [1,2,3], "h": 2, "w": 3})") ==
        R"(InvalidInput: Field "x": Got 3 values, but the shape [1, h=2, w=3] takes 6.)");
  CHECK(ask(input, R"({"x": [[1,2],[3]]})").find("entry [1] is a list of 1") != std::string::npos);
  CHECK(ask(input, R"({"x": [1], "h": 4294967296, "w": 4294967296})").starts_with("TooLarge"));
}

TEST_CASE("a value that its type cannot hold is refused, with its place") {
  const Input bytes{.name = "x", .type = DType::u8, .shape = {-1}};
  for (const std::string value :
       {"256", "-1", "1.5", "true", "null", "\"1\"", "[1]", "99999999999999999999999"}) {
    CAPTURE(value);
    CHECK(ask(bytes, R"({"x": [0, )" + value + "]}").find("at entry [1]; expected an integer") !=
          std::string::npos);
  }
  const Input floats{.name = "x", .type = DType::f32, .shape = {-1}};
  CHECK(ask(floats, R"({"x": [1e39]})").starts_with("InvalidInput"));
  CHECK(ask(floats, R"({"x": [100000000000000000000000]})") == R"({"output":[1e+23]})");
}

TEST_CASE("a table's row may be an object, in any order") {
  const Input input{.name = "x", .type = DType::f32, .shape = {-1, 2}, .columns = {"a", "b"}};
  CHECK(ask(input, R"({"b": 2, "a": 1, "id": "x"})") == R"({"output":[[1,2]]})");
  CHECK(ask(input, R"({"x": [{"b": 2, "a": 1}, [3, 4]]})") == R"({"output":[[1,2],[3,4]]})");
  CHECK(ask(input, R"({"a": 1})").find("column \"b\" is missing") != std::string::npos);
}

TEST_CASE("each channel is normalized by its own statistics") {
  const Input input{.name = "x",
                    .encoding = Encoding::base64,
                    .shape = {2, 2, 1, 1},
                    .divide = 2,
                    .means = {1, 2},
                    .stddevs = {1, 4}};
  CHECK(ask(input, R"({"x": "AgQGDA=="})") == R"({"output":[[[[0]],[[0]]],[[[2]],[[1]]]]})");
}

TEST_CASE("items of one shape share a pass, and answers keep their order") {
  const auto handler = stacking_handler();
  CHECK(ask(*handler, R"({"instances": [[1], [2, 3], {"data": [4]}, [5, 6]]})") ==
        R"({"predictions":[{"output":[[1]]},{"output":[[2,3]]},{"output":[[4]]},)"
        R"({"output":[[5,6]]}]})");
  CHECK(passes_of(*handler) == std::vector<Shape>{{2, 1}, {2, 2}});
}

TEST_CASE("an item that fails a shared pass fails alone") {
  CHECK(ask(*stacking_handler(), R"({"instances": [[1], [13], [2]]})") ==
        R"({"predictions":[{"output":[[1]]},{"error":{"type":"ModelError","message":"unlucky"}},)"
        R"({"output":[[2]]}]})");
}

TEST_CASE("a long batch runs in chunks") {
  const auto handler = stacking_handler();
  std::string items = "[0]";
  for (int item = 1; item < 600; ++item) items += ",[0]";
  CHECK(ask(*handler, R"({"instances": [)" + items + "]}").starts_with(R"({"predictions")"));
  CHECK(passes_of(*handler) == std::vector<Shape>{{256, 1}, {256, 1}, {88, 1}});
}

TEST_CASE("the first row of all runs alone, to show the model's pace") {
  const auto handler = stacking_handler(/*is_warm=*/false);
  ask(*handler, R"({"instances": [[1], [2], [3]]})");
  CHECK(passes_of(*handler).front() == Shape{1, 1});
}

TEST_CASE("errors give up their repeated messages before an answer is lost") {
  std::string items;
  for (int item = 0; item < 1200; ++item) items += "[true],";
  const auto reply = ask(*stacking_handler(), R"({"instances": [)" + items + "[13], [7]]}");
  CHECK(reply.size() <= 100'000);
  CHECK(reply.starts_with(R"({"predictions":[{"error":{"type":"InvalidInput","message":"Field)"));
  CHECK(reply.ends_with(R"("message":""}},{"error":{"type":"ModelError","message":"unlucky"}},)"
                        R"({"output":[[7]]}]})"));
}

TEST_CASE("with no manifest, items run one by one") {
  Handler handler(fakes::echo_spec());
  ask(handler, R"({"instances": [[1, 2], [3, 4]]})");
  CHECK(passes_of(handler) == std::vector<Shape>{{1, 2}, {1, 2}});
}

TEST_CASE("items that there is no time for keep their places") {
  const auto reply = ask(*stacking_handler(), R"({"instances": [[1]]})",
                         {.deadline = std::chrono::system_clock::now()});
  CHECK(reply.starts_with(R"({"predictions":[{"error":{"type":"Timeout")"));
}

TEST_CASE("an input's name wins over instances and action") {
  const std::string reply = R"({"output":[1]})";
  CHECK(ask({.name = "instances", .shape = {-1}}, R"({"instances": [1]})") == reply);
  CHECK(ask({.name = "action", .shape = {-1}}, R"({"action": [1]})") == reply);
  CHECK(ask({.name = "x", .shape = {-1}}, R"({"x": [1], "instances": [], "action": "go"})") ==
        reply);
}

TEST_CASE("a row may be the request even if its columns are named data and instances") {
  const Input input{
      .name = "data", .type = DType::f32, .shape = {-1, 2}, .columns = {"a", "instances"}};
  CHECK(ask(input, R"({"instances": 2, "a": 1})") == R"({"output":[[1,2]]})");
  CHECK(ask(input, R"({"instances": [[1, 2]]})") == R"({"predictions":[{"output":[[1,2]]}]})");

  const Input alike{.name = "data", .type = DType::f32, .shape = {-1, 2}, .columns = {"a", "data"}};
  CHECK(ask(alike, R"({"data": 2, "a": 1})") == R"({"output":[[1,2]]})");
  CHECK(ask(alike, R"({"data": [3, 4], "a": 1})") == R"({"output":[[3,4]]})");
}

}  // namespace
}  // namespace torchcdk
