#include "events/payload.h"

#include <doctest/doctest.h>

#include "core/limits.h"
#include "events/media_type.h"

namespace torchcdk {
namespace {

using namespace std::string_view_literals;

Spec taking(Encoding encoding) { return {.inputs = {{.name = "data", .encoding = encoding}}}; }

std::string text_of(std::string_view bytes, std::string_view type) {
  Payload payload(taking(Encoding::text), bytes, type);
  return std::string(std::get<RawBytes>(payload.request()).bytes);
}

TEST_CASE("content decides where the type says nothing") {
  using enum PayloadFormat;
  for (const auto* type : {"", "application/octet-stream", "application/x-www-form-urlencoded"}) {
    const auto format = [&](Encoding encoding, std::string_view bytes) {
      return payload_format(taking(encoding), bytes, type);
    };
    for (const auto encoding :
         {Encoding::list, Encoding::base64, Encoding::image, Encoding::text}) {
      CHECK(format(encoding, "\xEF\xBB\xBF {\n\"data\": 1\n}\n") == json);
      CHECK(format(encoding, "{\"data\": broken") == json);
      CHECK(format(encoding, "{\"data\": 1}\r\n{\"data\"") == json_lines);
    }
    CHECK(format(Encoding::list, "[1]\n[2]") == json_lines);
    CHECK(format(Encoding::list, "1,2") == csv);
    CHECK(format(Encoding::list, "\x93NUMPY") == npy);
    CHECK(format(Encoding::image, "\xFF\xD8\xFF") == binary);
    CHECK(format(Encoding::base64, "{\"\xFF") == binary);
    CHECK(format(Encoding::base64, "\xFF\xFE\x01") == binary);
    CHECK(format(Encoding::text, "{sic} [1]") == text);
    CHECK_THROWS_AS(format(Encoding::text, "\xFF\xD8\xFF\xE0\0"sv), Error);
  }
}

TEST_CASE("a type that the model cannot take is refused with those that it can") {
  CHECK_THROWS_WITH(payload_format(taking(Encoding::list), "x", "image/png"),
                    doctest::Contains("Send text/csv, application/x-npy, application/json"));
  CHECK_THROWS_WITH(payload_format(taking(Encoding::image), "x", "text/csv"),
                    doctest::Contains("Send an image file"));
  CHECK_THROWS_WITH(payload_format({.inputs = {{}, {}}}, "1,2", "text/csv"),
                    doctest::Contains("Send application/json"));
}

TEST_CASE("text reaches the model as UTF-8") {
  CHECK(text_of("{\"data\": 1}", "text/plain") == "{\"data\": 1}");
  CHECK(text_of("\xEF\xBB\xBFé", "text/plain") == "é");
  CHECK(text_of("\xFF\xFE\xE9\0"sv, "") == "é");
  CHECK(text_of("\0\xE9"sv, "text/plain; charset=UTF-16BE") == "é");
  CHECK(text_of("\xE9\x80", "text/plain; charset=\"ISO-8859-1\"") == "é€");
  CHECK(text_of("é", "text/plain; charset=ISO-8859-1") == "é");
  CHECK_THROWS_AS(text_of("\x82\xA0", "text/plain; charset=shift_jis"), Error);
  CHECK_THROWS_AS(text_of("", "text/plain"), Error);
}

TEST_CASE("a bad line of JSON Lines spoils no other") {
  Payload payload(taking(Encoding::list), "[1]\r\n\r\n[2\r\n[3]", "application/jsonlines");
  CHECK(payload.action() == Action::batch);
  REQUIRE(payload.size() == 3);
  CHECK_THROWS_WITH(static_cast<void>(payload.record(1)), "Failed to parse request JSON file.");
  CHECK(as_integer(std::get<Instance>(payload.record(2).request).json.at(0).value()) == 3);
}

TEST_CASE("a table of more rows than memory could hold is refused") {
  std::string rows = "text\n";
  for (std::size_t i = 0; i <= limits::tensor_bytes() / sizeof(CsvRow) / 2; ++i) rows += "a\n";
  const Spec spec = fakes::echo_spec({.name = "data", .encoding = Encoding::text});
  CHECK(fakes::error_of([&] { Payload(spec, rows, "text/csv"); }).starts_with("TooLarge"));
}

TEST_CASE("a parameter with no value does not hide the next") {
  CHECK(header_parameter("text/plain;; Charset=utf-16", "charset") == "utf-16");
  CHECK(header_parameter("text/csv; header; q=0", "q") == "0");
  CHECK(header_parameter(R"(form-data; filename="a;name=b"; name="c")", "name") == "c");
}

}  // namespace
}  // namespace torchcdk
