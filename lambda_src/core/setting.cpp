#include "core/setting.h"

#include <algorithm>

#include "core/error.h"
#include "core/json_text.h"

namespace torchcdk {

void refuse_damaged_plan(std::string_view fault) {
  throw init_error("The function's assets/plan.json is damaged: " + std::string(fault) +
                   ". Build the function again.");
}

void Setting::refuse(std::string_view fault) const {
  refuse_damaged_plan((key_.empty() ? "it" : json_string(key_)) + " " + std::string(fault));
}

template <class Value>
Value Setting::as(std::string_view kind) const {
  Value value{};
  if (json_.get(value) != simdjson::SUCCESS) refuse("is not " + std::string(kind));
  return value;
}

Setting Setting::operator[](std::string_view key) const {
  for (const auto [name, value] : as<simdjson::dom::object>("an object")) {
    if (name == key) return Setting(value, name);
  }
  refuse("lacks " + json_string(key));
}

std::optional<Setting> Setting::given(std::string_view key) const {
  const Setting found = (*this)[key];
  return found.json_.is_null() ? std::nullopt : std::optional(found);
}

std::vector<Setting> Setting::list() const {
  std::vector<Setting> entries;
  for (const Json entry : as<simdjson::dom::array>("a list")) entries.emplace_back(entry, key_);
  return entries;
}

std::vector<Setting> Setting::members() const {
  std::vector<Setting> entries;
  for (const auto [name, value] : as<simdjson::dom::object>("an object")) {
    entries.emplace_back(value, name);
  }
  return entries;
}

bool Setting::flag() const { return as<bool>("true or false"); }

std::string Setting::text() const { return std::string(as<std::string_view>("a string")); }

std::int64_t Setting::integer(std::int64_t least) const {
  const auto number = as<std::int64_t>("an integer of 64 bits");
  if (number < least) refuse("is less than " + std::to_string(least));
  return number;
}

double Setting::real() const {
  if (!json_.is_string()) return as<double>("a number");
  using Limits = std::numeric_limits<double>;
  const auto place = choice({"nan", "inf", "-inf"});
  return place == 0 ? Limits::quiet_NaN() : (place == 1 ? 1 : -1) * Limits::infinity();
}

std::size_t Setting::place_among(std::initializer_list<std::string_view> names) const {
  const auto* found = std::ranges::find(names, as<std::string_view>("a string"));
  if (found == names.end()) refuse("cannot be " + json_string(text()));
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace torchcdk
