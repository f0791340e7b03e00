#include "inputs/optional.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/error.h"
#include "core/json_text.h"
#include "inputs/request_fields.h"
#include "inputs/table/names.h"

namespace torchcdk {
namespace {

bool is_required(const Input& input) { return !input.default_json; }

/// Other fields are ignored, so the caller would get the default's answer and never know.
void refuse_misspelling(const Input& input, std::span<const Input> inputs, Json request) {
  if (!request.is_object()) return;
  CsvRecord others;
  std::vector<std::string_view> keys;
  for (const auto [key, value] : simdjson::dom::object(request)) {
    if (!is_input_field(inputs, key)) add_name(others, keys.emplace_back(key));
  }
  if (keys.empty()) return;
  const std::vector names{input.name};
  const NamePlaces places = find_names(others, names);
  const auto near = find_near_name(others, names, places, 0);
  if (places.front().empty() && !near) return;
  constexpr std::size_t longest_key = 64;
  const auto key = keys.at(near ? near->cell : places.front().front()).substr(0, longest_key);
  throw invalid_input("It is absent, but the request has " + json_string(key) +
                      ". Correct that name, or send both.");
}

}  // namespace

bool has_one_main_input(std::span<const Input> inputs) {
  return inputs.size() == 1 || std::ranges::count_if(inputs, is_required) == 1;
}

bool is_optional_input(std::span<const Input> inputs, std::string_view name) {
  const auto found = std::ranges::find(inputs, name, &Input::name);
  return found != inputs.end() && !is_required(*found);
}

bool has_input_field(std::span<const Input> inputs, Json request) {
  return std::ranges::any_of(inputs, [&](const Input& input) {
    return is_required(input) && member(request, input.name);
  });
}

std::optional<Json> optional_value(const Input& input, std::span<const Input> inputs,
                                   const Request& request) {
  std::array<std::optional<Json>, 2> objects;
  if (const auto* json = std::get_if<Json>(&request)) objects = {*json, std::nullopt};
  if (const auto* item = std::get_if<Instance>(&request)) objects = {item->json, item->batch};
  for (const auto& object : objects) {
    if (!object) continue;
    if (const auto value = member(*object, input.name)) return value;
    const auto parameters = member(*object, "parameters");
    if (const auto value = parameters ? member(*parameters, input.name) : std::nullopt) {
      return value;
    }
    refuse_misspelling(input, inputs, *object);
  }
  return std::nullopt;
}

std::string default_members(std::span<const Input> inputs, std::string_view name) {
  const auto found = std::ranges::find(inputs, name, &Input::name);
  if (found == inputs.end() || !found->default_json) return {};
  return R"(,"optional":true,"default":)" + *found->default_json;
}

}  // namespace torchcdk
