#include "events/http/form.h"

#include <doctest/doctest.h>

#include "core/error.h"

namespace torchcdk {
namespace {

using doctest::Contains;

constexpr std::string_view multipart = "multipart/form-data; charset=utf-8; boundary=\"b;1\"";
constexpr std::string_view encoded = "application/x-www-form-urlencoded";

std::string unwrapped(std::string_view body, std::string_view type) {
  std::string storage;
  const auto content = unwrap_form({.inputs = {{.name = "photo"}}}, {body, type}, storage);
  return std::string(content.type) + "|" + std::string(content.bytes);
}

std::string part(const std::string& name, const std::string& bytes) {
  return "--b;1\r\nContent-Disposition: form-data; filename=\"x; name=y\"; name=\"" + name +
         "\"\r\ncontent-type: image/png\r\n\r\n" + bytes + "\r\n";
}

TEST_CASE("a multipart form gives the model's field, byte for byte") {
  const std::string end = "--b;1--\r\n";
  CHECK(unwrapped(part("file", "\r\n--b\r\n") + end, multipart) == "image/png|\r\n--b\r\n");
  CHECK(unwrapped(part("id", "1") + part("data", "2") + end, multipart) == "image/png|2");
  CHECK(unwrapped(part("data", "1") + part("photo", "2") + end, multipart) == "image/png|2");
  CHECK_THROWS_WITH(unwrapped(part("a", "1") + part("b", "2") + end, multipart),
                    Contains("no field \"photo\""));
  CHECK_THROWS_WITH(unwrapped(part("data", "1") + part("data", "2") + end, multipart),
                    Contains("twice"));
  CHECK_THROWS_WITH(unwrapped(part("data", "1"), multipart), Contains("cut short"));
  CHECK_THROWS_WITH(unwrapped("", "multipart/form-data"), Contains("no boundary"));
}

TEST_CASE("a form's option is refused, since it would not be read") {
  CHECK_THROWS_WITH(
      unwrapped(part("data", "1") + part("candidate_labels", "a") + "--b;1--\r\n", multipart),
      Contains("candidate_labels"));
  CHECK_THROWS_WITH(unwrapped("data=a&x=1&prompt_name=query", encoded), Contains("prompt_name"));
}

TEST_CASE("curl's default type is a form only if it opens with the field") {
  CHECK(unwrapped("data=a+b%2B%C3%A9%&x=1", encoded) == "|a b+é%");
  CHECK(unwrapped("data=R&D is 1+1", encoded) == "|R&D is 1+1");
  CHECK(unwrapped("a+b=c", encoded) == std::string(encoded) + "|a+b=c");
  CHECK(unwrapped("data=a+b", "text/plain") == "text/plain|data=a+b");
}

}  // namespace
}  // namespace torchcdk
