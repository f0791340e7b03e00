#include "events/stored/fields.h"

#include <format>

namespace torchcdk {
namespace {

Error misshapen(std::string_view key, std::string_view expected) {
  return invalid_input(
      std::format("The event's field \"{}\" is missing or is not {}.", key, expected));
}

}  // namespace

Json object_field(Json parent, std::string_view key) {
  const auto value = member(parent, key);
  if (!value || !value->is_object()) throw misshapen(key, "an object");
  return *value;
}

std::string text_field(Json parent, std::string_view key) {
  const auto value = string_member(parent, key);
  if (!value) throw misshapen(key, "a string");
  return std::string(*value);
}

simdjson::dom::array list_field(Json parent, std::string_view key) {
  const auto value = member(parent, key);
  if (!value || !value->is_array()) throw misshapen(key, "a list");
  return value->get_array().value_unsafe();
}

Location location_field(Json parent, std::string_view key) {
  const Json location = object_field(parent, key);
  return {text_field(location, "bucket"), text_field(location, "key")};
}

std::uint64_t count_field(Json parent, std::string_view key) {
  const auto value = member(parent, key);
  if (!value) return 0;
  const auto count = as_integer(*value);
  if (!count || *count < 0) throw misshapen(key, "a count");
  return static_cast<std::uint64_t>(*count);
}

}  // namespace torchcdk
