#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"

namespace torchcdk {

/// One value of assets/plan.json. Each getter throws an `init_error` that names its key.
class Setting {
 public:
  explicit Setting(Json json, std::string_view key = "") : json_(json), key_(key) {}

  /// The member `key`, which must be there, if only as null.
  Setting operator[](std::string_view key) const;
  /// The same, or nothing for null.
  [[nodiscard]] std::optional<Setting> given(std::string_view key) const;
  [[nodiscard]] std::vector<Setting> list() const;
  [[nodiscard]] std::vector<Setting> members() const;

  [[nodiscard]] Json json() const { return json_; }
  [[nodiscard]] std::string_view key() const { return key_; }
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t integer(
      std::int64_t least = std::numeric_limits<std::int64_t>::min()) const;
  /// JSON has no number for "nan", "inf" and "-inf", so those are strings.
  [[nodiscard]] double real() const;
  /// `names` are in the order of the enum's values.
  template <class Enum = std::size_t>
  [[nodiscard]] Enum choice(std::initializer_list<std::string_view> names) const {
    return static_cast<Enum>(place_among(names));
  }

  [[noreturn]] void refuse(std::string_view fault) const;

 private:
  [[nodiscard]] std::size_t place_among(std::initializer_list<std::string_view> names) const;
  template <class Value>
  Value as(std::string_view kind) const;

  Json json_;
  std::string_view key_;
};

/// Throws the `init_error` for a plan that cannot be read.
[[noreturn]] void refuse_damaged_plan(std::string_view fault);

}  // namespace torchcdk
