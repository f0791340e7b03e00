#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "inputs/input.h"
#include "inputs/request_fields.h"

namespace torchcdk {

/// Whether a request's field of this name is an input, or one of an input's sizes or columns.
bool is_input_field(std::span<const Input> inputs, std::string_view name);

/// The options of one request. Each may stand at its top level or in its `parameters`, and failing
/// that in either place of its batch. Each getter throws `invalid_input` for the wrong kind.
class RequestOptions {
 public:
  RequestOptions(const Request& request, std::span<const Input> inputs);

  [[nodiscard]] std::optional<Json> find(std::string_view name) const {
    return holder(name).find(name);
  }
  [[nodiscard]] std::optional<std::string_view> text(std::string_view name) const {
    return holder(name).text(name);
  }
  [[nodiscard]] std::optional<bool> flag(std::string_view name) const {
    return holder(name).flag(name);
  }
  [[nodiscard]] std::optional<std::size_t> count(std::string_view name) const {
    return holder(name).count(name);
  }
  [[nodiscard]] std::optional<double> share(std::string_view name) const {
    return holder(name).share(name);
  }

  /// The same, less the top levels: for a name that a record may well have as a field of its own.
  [[nodiscard]] RequestOptions in_parameters() const;

 private:
  [[nodiscard]] RequestFields holder(std::string_view name) const;

  RequestFields own_;
  RequestFields batch_;
  std::span<const Input> inputs_;
  bool reads_top_level_ = true;
};

}  // namespace torchcdk
