#include "inputs/request_fields.h"

#include <algorithm>
#include <string>

#include "core/ascii.h"
#include "core/error.h"
#include "core/json_text.h"

namespace torchcdk {
namespace {

Request batch_around(const Request& request) {
  const auto* instance = std::get_if<Instance>(&request);
  return instance != nullptr && instance->batch ? Request(*instance->batch) : RawBytes{};
}

struct JsonOfValue {
  std::string operator()(Json value) const { return simdjson::minify(value); }
  std::string operator()(std::string_view text) const { return json_string(text); }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(std::size_t count) const { return std::to_string(count); }
  std::string operator()(TextList texts) const { return '[' + join(texts, ",", json_string) + ']'; }
};

std::string members_of(std::span<const TypedField> fields) {
  return join(fields, ",", [](const TypedField& field) {
    return json_string(field.name) + ':' + std::visit(JsonOfValue{}, field.value);
  });
}

}  // namespace

std::string json_of(const TypedRequest& request) {
  return '{' + members_of(request.fields) + R"(,"parameters":{)" + members_of(request.parameters) +
         "}}";
}

Error wrong_kind(Json value, std::string_view name, std::string_view expected) {
  return bad_field(
      name, "Got " + std::string(kind_of(value)) + "; expected " + std::string(expected) + ".");
}

Error bad_field(std::string_view name, std::string_view fault) {
  return invalid_input("Field \"" + std::string(name) + "\": " + std::string(fault));
}

RequestFields::RequestFields(const Request& request) {
  if (const auto* json = std::get_if<Json>(&request)) object_ = *json;
  if (const auto* instance = std::get_if<Instance>(&request)) object_ = instance->json;
  if (const auto* typed = std::get_if<TypedRequest>(&request)) typed_ = *typed;
}

RequestFields RequestFields::inside(std::string_view name) const {
  return {find(name), name == "parameters" ? TypedRequest{typed_.parameters} : TypedRequest{}};
}

bool RequestFields::has(std::string_view name) const {
  return find(name) || std::ranges::count(typed_.fields, name, &TypedField::name) > 0;
}

std::optional<Json> RequestFields::find(std::string_view name) const {
  return object_ ? member(*object_, name) : typed<Json>(name);
}

std::optional<std::string_view> RequestFields::text(std::string_view name) const {
  const auto value = find(name);
  if (value && !value->is_string()) throw wrong_kind(*value, name, "a string");
  return value ? std::optional(value->get_string().value_unsafe()) : typed<std::string_view>(name);
}

std::string_view RequestFields::required_text(std::string_view name) const {
  if (const auto found = text(name)) return *found;
  throw Error(ErrorKind::invalid_json,
              "Required field: \"" + std::string(name) + "\" was not provided.");
}

std::optional<bool> RequestFields::flag(std::string_view name) const {
  const auto value = find(name);
  if (value && !value->is_bool()) throw wrong_kind(*value, name, "true or false");
  return value ? std::optional(value->get_bool().value_unsafe()) : typed<bool>(name);
}

std::optional<std::size_t> RequestFields::count(std::string_view name) const {
  const auto value = find(name);
  if (!value) return typed<std::size_t>(name);
  const auto number = as_integer(*value);
  if (number.value_or(0) < 1) throw wrong_kind(*value, name, "an integer of 1 or more");
  return static_cast<std::size_t>(*number);
}

std::optional<double> RequestFields::share(std::string_view name) const {
  const auto value = find(name);
  if (!value) return std::nullopt;
  const double number = value->is_number() ? value->get_double().value_unsafe() : -1;
  if (number < 0 || number > 1) throw wrong_kind(*value, name, "a number from 0 to 1");
  return number;
}

bool is_input_field(std::span<const Input> inputs, std::string_view name) {
  const auto is_size = [&](const Dimension& dimension) {
    const auto* field = std::get_if<std::string>(&dimension);
    return field != nullptr && *field == name;
  };
  return std::ranges::any_of(inputs, [&](const Input& input) {
    return input.name == name || std::ranges::any_of(input.shape, is_size) ||
           std::ranges::count(input.columns, name) > 0;
  });
}

RequestOptions::RequestOptions(const Request& request, std::span<const Input> inputs)
    : own_(request), batch_(batch_around(request)), inputs_(inputs) {}

RequestOptions RequestOptions::in_parameters() const {
  RequestOptions narrower = *this;
  narrower.reads_top_level_ = false;
  return narrower;
}

RequestFields RequestOptions::holder(std::string_view name) const {
  for (const RequestFields& top : {own_, batch_}) {
    if (reads_top_level_ && top.has(name) && !is_input_field(inputs_, name)) return top;
    const RequestFields parameters = top.inside("parameters");
    if (parameters.has(name) && !is_input_field(inputs_, "parameters")) return parameters;
  }
  return RequestFields(RawBytes{});
}

}  // namespace torchcdk
