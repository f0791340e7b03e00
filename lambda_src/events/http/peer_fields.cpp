#include "events/http/peer_fields.h"

namespace torchcdk::peer {

Error wrong_kind(Json value, std::string_view name, std::string_view expected) {
  return bad_field(
      name, "Got " + std::string(kind_of(value)) + "; expected " + std::string(expected) + ".");
}

Error bad_field(std::string_view name, std::string_view fault) {
  return {ErrorKind::invalid_input, "Field \"" + std::string(name) + "\": " + std::string(fault)};
}

Json required(Json body, std::string_view name) {
  if (const auto value = member(body, name)) return *value;
  throw bad_field(name, "It is missing.");
}

std::string_view as_text(Json value, std::string_view name) {
  if (!value.is_string()) throw wrong_kind(value, name, "a string");
  return std::string_view(value);
}

simdjson::dom::array as_list(Json value, std::string_view name) {
  if (!value.is_array()) throw wrong_kind(value, name, "a list");
  const simdjson::dom::array list(value);
  if (list.size() == 0) {
    throw Error(ErrorKind::empty_batch, bad_field(name, "The list is empty.").what());
  }
  return list;
}

Texts as_texts(Json value, std::string_view name) {
  Texts texts;
  for (const Json item : as_list(value, name)) {
    if (!item.is_string()) {
      throw wrong_kind(item, std::string(name) + "[" + std::to_string(texts.size()) + "]",
                       "a string");
    }
    texts.emplace_back(item);
  }
  return texts;
}

std::string_view text(Json body, std::string_view name) {
  return as_text(required(body, name), name);
}

std::optional<std::string_view> optional_text(Json body, std::string_view name) {
  const auto value = member(body, name);
  return value ? std::optional(as_text(*value, name)) : std::nullopt;
}

}  // namespace torchcdk::peer
