#include "events/stored/answers.h"

#include <doctest/doctest.h>

#include <array>

#include "tests/events/stored/rig.h"

namespace torchcdk {
namespace {

/// A text's one value is its length, and a text of more than 8 bytes counts as cut.
Tensors length_as_token(std::string_view text) {
  if (text.size() > 8) Cutting::note(8);
  return {std::get<Tensor>(number_field("", std::ssize(text)).value)};
}

TEST_CASE("a stored result says whether its own text was cut") {
  fakes::Rig rig(
      fakes::echo_spec({.name = "data", .encoding = Encoding::text, .decoder = length_as_token}));
  const std::array bodies{R"({"data":"a long text"})", R"({"data":"short"})",
                          R"({"instances":["a","a long text"]})"};
  std::string results;
  answer_bodies(
      rig.work, bodies.size(),
      [&](std::size_t index) { return Body{bodies.at(index), "application/json"}; },
      [&](std::size_t, Answer answer) { results += std::get<std::string>(answer); });
  CHECK(results == R"({"output":11,"truncated":true}{"output":5})"
                   R"({"predictions":[{"output":1},{"output":11,"truncated":true}]})");
}

}  // namespace
}  // namespace torchcdk
