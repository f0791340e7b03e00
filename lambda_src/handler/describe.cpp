#include "handler/describe.h"

#include "core/ascii.h"
#include "core/environment.h"
#include "core/json_text.h"
#include "inputs/optional.h"

namespace torchcdk {
namespace {

/// What the settings alone tell, for a layer with no manifest.
std::vector<TensorInfo> declared_inputs(const Spec& spec) {
  std::vector<TensorInfo> inputs;
  for (const auto& input : spec.inputs) {
    Shape shape;
    for (const auto& dimension : input.shape) {
      const auto* size = std::get_if<std::int64_t>(&dimension);
      shape.push_back(size == nullptr ? -1 : *size);
    }
    inputs.push_back({input.name, std::string(name_of(input.type)), shape});
  }
  return inputs;
}

std::string to_json(const std::vector<TensorInfo>& tensors, std::span<const Input> inputs = {}) {
  std::string entries;
  for (const auto& tensor : tensors) {
    if (!entries.empty()) entries += ',';
    entries += R"({"name":)" + json_string(tensor.name) + R"(,"type":)" + json_string(tensor.type) +
               R"(,"shape":)" + to_string(tensor.shape) + default_members(inputs, tensor.name) +
               "}";
  }
  return "[" + entries + "]";
}

std::string text_or_null(const std::string& text) {
  return text.empty() ? "null" : json_string(text);
}

std::string table_names(const Handler& handler) {
  const auto& table = handler.spec().table;
  if (!table) return {};
  const auto list = [](std::span<const std::string> names) {
    return "[" + join(names, ",", [](const auto& name) { return json_string(name); }) + "]";
  };
  const bool has_labels =
      handler.spec().outputs.front().form == Form::classes && !handler.labels().empty();
  return R"(,"columns":)" + list(std::span(table->names()).first(table->needed())) +
         (has_labels ? R"(,"labels":)" + list(handler.labels()) : "");
}

std::string hook_names(const Spec& spec) {
  if (spec.hooks.file.empty()) return {};
  return R"(,"hooks":[)" + join(spec.hooks.names(), ",", json_string) + "]";
}

/// What the build's check must know of a hand-edited handler.
std::string for_the_check(const Spec& spec) {
  if (!switched_on("TORCHCDK_CHECK", false)) return {};
  return std::string(R"(,"fit_to_model":)") + (spec.options.fit_to_model ? "true" : "false");
}

}  // namespace

std::string describe(const Handler& handler) {
  const auto& manifest = handler.manifest();
  const Spec& spec = handler.spec();
  return R"({"name":)" + json_string(manifest.name) + R"(,"sha256":)" +
         text_or_null(manifest.sha256) + R"(,"task":)" + text_or_null(spec.task_name) +
         R"(,"engine":)" + json_string(handler.engine().name()) + R"(,"engine_version":)" +
         json_string(handler.engine().version()) + R"(,"quantize":)" +
         text_or_null(manifest.quantize) + R"(,"inputs":)" +
         to_json(manifest.inputs.empty() ? declared_inputs(spec) : manifest.inputs, spec.inputs) +
         R"(,"outputs":)" + to_json(manifest.outputs) + table_names(handler) + hook_names(spec) +
         for_the_check(spec) + "}";
}

std::string describe(Models& models, Context& context) {
  const auto entry = [&](const ListedModel& model) {
    try {
      return describe(models.open(model.name, context));
    } catch (const Error& error) {
      return R"({"name":)" + json_string(model.name) + "," + error.to_json().substr(1);
    }
  };
  return R"({"models":[)" + join(models.listed(), ",", entry) + "]}";
}

}  // namespace torchcdk
