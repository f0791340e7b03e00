#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "inputs/request.h"

namespace torchcdk {

/// The optional fields of one request. Each getter throws `invalid_input` for the wrong kind.
class RequestFields {
 public:
  explicit RequestFields(const Request& request);

  /// Those inside the object `name`, such as `parameters`. There are none if it is no object.
  [[nodiscard]] RequestFields inside(std::string_view name) const;
  [[nodiscard]] std::optional<Json> find(std::string_view name) const;
  [[nodiscard]] std::optional<std::string_view> text(std::string_view name) const;
  [[nodiscard]] std::string_view required_text(std::string_view name) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view name) const;
  [[nodiscard]] std::optional<std::size_t> count(std::string_view name) const;
  [[nodiscard]] std::optional<double> share(std::string_view name) const;

 private:
  explicit RequestFields(std::optional<Json> object) : object_(object) {}

  std::optional<Json> object_;
};

}  // namespace torchcdk
