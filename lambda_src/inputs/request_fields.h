#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/error.h"
#include "inputs/input.h"
#include "inputs/request.h"

namespace torchcdk {

/// An `invalid_input` that names the field.
Error bad_field(std::string_view name, std::string_view fault);
Error wrong_kind(Json value, std::string_view name, std::string_view expected);

/// The JSON request that asks the same.
std::string json_of(const TypedRequest& request);

/// The optional fields of one request. Each getter throws `invalid_input` for the wrong kind.
class RequestFields {
 public:
  explicit RequestFields(const Request& request);

  /// Those inside the object `name`, such as `parameters`. There are none if it is no object.
  [[nodiscard]] RequestFields inside(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const;
  /// Of a typed request, only the fields that it passes on as JSON.
  [[nodiscard]] std::optional<Json> find(std::string_view name) const;
  [[nodiscard]] std::optional<std::string_view> text(std::string_view name) const;
  [[nodiscard]] std::string_view required_text(std::string_view name) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view name) const;
  [[nodiscard]] std::optional<std::size_t> count(std::string_view name) const;
  [[nodiscard]] std::optional<double> share(std::string_view name) const;

  /// The field of a typed request, if it holds a `Value`.
  template <class Value>
  [[nodiscard]] std::optional<Value> typed(std::string_view name) const {
    for (const TypedField& field : typed_.fields) {
      const auto* value = std::get_if<Value>(&field.value);
      if (value != nullptr && field.name == name) return *value;
    }
    return std::nullopt;
  }

 private:
  RequestFields(std::optional<Json> object, TypedRequest typed) : object_(object), typed_(typed) {}

  std::optional<Json> object_;
  TypedRequest typed_;
};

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
