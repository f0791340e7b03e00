#include "handler/known_options.h"

#include <doctest/doctest.h>

#include "tests/fakes.h"

namespace torchcdk {
namespace {

std::string refusal_of(Spec spec, std::string_view request, ParameterNames known = {}) {
  spec.parameters = std::move(known);
  const JsonDocument document(request);
  return fakes::error_of([&] { check_options(spec, document.root()); });
}

Spec text_input_spec(std::string name = "data") {
  return fakes::echo_spec({.name = std::move(name), .encoding = Encoding::text});
}

TEST_CASE("an option is refused unless the function lists it") {
  for (const auto* request : {R"({"parameters":{"shade":1}})", R"({"candidate_labels":["a"]})",
                              R"({"parameters":[1]})"}) {
    CHECK(refusal_of(fakes::echo_spec(), request).starts_with("InvalidInput"));
  }
  CHECK(
      refusal_of(fakes::echo_spec(), R"({"parameters":{"shade":1,"x":null}})", {"shade"}).empty());
  CHECK(refusal_of(text_input_spec(), R"({"candidate_labels":["a"]})").ends_with("_embedder`."));
  CHECK(refusal_of(text_input_spec(), R"({"dimensions":2})").starts_with("InvalidInput"));
  CHECK(refusal_of(text_input_spec(), R"({"prompt":"a"})", {"prompt"}).starts_with("InvalidInput"));
}

TEST_CASE("the caller's own fields are not taken for options") {
  CHECK(refusal_of(fakes::echo_spec(), R"({"id":1,"dimensions":2,"prompt":"a"})").empty());
  CHECK(refusal_of(text_input_spec("prompt"), R"({"prompt":"a"})", {"prompt"}).empty());
  CHECK(refusal_of(text_input_spec("parameters"), R"({"parameters":"a"})").empty());
  CHECK(refusal_of(fakes::table_spec(), R"({"multi_label":1,"parameters":7})").empty());
}

TEST_CASE("a handler that lists no options is left to judge them") {
  const JsonDocument request(R"({"parameters":{"shade":1},"multi_label":true})");
  CHECK_NOTHROW(check_options(fakes::echo_spec(), request.root()));
}

}  // namespace
}  // namespace torchcdk
