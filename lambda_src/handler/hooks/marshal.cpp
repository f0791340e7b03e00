#include "handler/hooks/marshal.h"

#include <array>
#include <bit>
#include <cstdint>

#include "core/json.h"
#include "core/limits.h"

namespace torchcdk {
namespace {

template <class Number>
void append_marshalled(std::string& out, char type, Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  (out += type).append(bytes.data(), bytes.size());
}

void append_marshalled_text(std::string& out, char type, std::string_view text) {
  append_marshalled(out, type, static_cast<std::uint32_t>(text.size()));
  out += text;
}

void append_marshalled_floats(std::string& out, Json value) {
  if (value.is_array()) {
    const simdjson::dom::array list(value);
    append_marshalled(out, '[', static_cast<std::uint32_t>(length_of(list)));
    for (const Json entry : list) append_marshalled_floats(out, entry);
  } else if (value.is_null()) {
    out += 'N';
  } else if (value.is_int64()) {
    append_marshalled(out, 'I', value.get_int64().value_unsafe());
  } else if (value.is_number()) {
    append_marshalled(out, 'g', value.get_double().value_unsafe());
  } else {
    const std::string_view digits = value.get_bigint().value_unsafe();
    append_marshalled(out, 'f', static_cast<std::uint8_t>(digits.size()));
    out += digits;
  }
}

}  // namespace

std::string marshalled(const Reply& reply, std::string_view request) {
  std::string out;
  append_marshalled(out, '(', std::uint32_t{2});
  out += '{';
  for (const ReplyField& field : reply) {
    append_marshalled_text(out, 'u', field.name);
    const std::string json = value_to_json(field, limits::tensor_bytes());
    const auto* tensor = std::get_if<Tensor>(&field.value);
    if (tensor != nullptr && is_floating(tensor->type())) {
      append_marshalled_floats(out, JsonDocument(json).root());
    } else {
      append_marshalled_text(out, 's', json);
    }
    check_reply_size(out.size(), limits::tensor_bytes());
  }
  out += '0';  // ends the fields
  append_marshalled_text(out, 's', request);
  return out;
}

}  // namespace torchcdk
