#include "inputs/request_options.h"

#include <algorithm>

namespace torchcdk {
namespace {

Request batch_around(const Request& request) {
  const auto* instance = std::get_if<Instance>(&request);
  return instance != nullptr && instance->batch ? Request(*instance->batch) : RawBytes{};
}

}  // namespace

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
