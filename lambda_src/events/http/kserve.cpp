#include "events/http/kserve.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/ascii.h"
#include "core/json_text.h"
#include "events/direct.h"
#include "events/http/kserve_tensors.h"
#include "events/http/torchserve.h"
#include "handler/explain.h"
#include "handler/known_options.h"
#include "inputs/optional.h"

namespace torchcdk::kserve {
namespace {

std::string described(std::string_view name, std::string_view datatype, const Shape& shape,
                      const std::string& more = {}) {
  return R"({"name":)" + json_string(name) + R"(,"datatype":)" + json_string(datatype) +
         R"(,"shape":)" + to_string(shape) + more + "},";
}

std::string as_list(std::string entries) {
  if (!entries.empty()) entries.pop_back();
  return "[" + entries + "]";
}

std::string described_inputs(const Spec& spec) {
  std::string entries;
  if (const auto& table = spec.table) {
    for (std::size_t name = 0; name < table->needed(); ++name) {
      const bool is_number = std::ranges::count(table->numeric(), name) > 0;
      entries += described(table->names()[name], is_number ? "FP64" : "BYTES", {-1});
    }
    return as_list(entries);
  }
  for (const Input& input : spec.inputs) {
    Shape shape;
    for (const auto& dimension : input.shape) {
      const auto* size = std::get_if<std::int64_t>(&dimension);
      shape.push_back(size == nullptr ? -1 : *size);
    }
    entries += input.encoding == Encoding::list
                   ? described(input.name, datatype_of(input.type), shape,
                               default_members(spec.inputs, input.name))
                   : described(input.name, "BYTES", {-1});
  }
  return as_list(entries);
}

/// Only those whose type and rank are known before a request comes.
std::string described_outputs(const Handler& handler) {
  if (handler.spec().hooks.has_postprocess) return "[]";
  std::string entries;
  const auto& known = handler.manifest().outputs;
  for (const Output& output : handler.spec().outputs) {
    auto source = std::ranges::find(known, output.from, &TensorInfo::name);
    if (output.from.empty()) source = known.begin();
    if (output.form == Form::classes) {
      entries += described(output.name + ".index", "INT64", {-1, -1}) +
                 described(output.name + ".label", "BYTES", {-1, -1}) +
                 described(output.name + ".probability", "FP32", {-1, -1});
    } else if (output.form == Form::image) {
      entries += described(output.name, "BYTES", {-1});
    } else if (output.form == Form::embedding) {
      entries += described(output.name, "FP32", {-1, -1});
    } else if (!handler.has_task() && output.operations.empty() && source != known.end()) {
      const DType type = output.type ? *output.type : dtype_named(source->type);
      entries += described(output.name, datatype_of(type), source->shape);
    }
  }
  return as_list(entries);
}

Json instances_of(Json body) {
  auto items = member(body, "instances");
  if (!items) items = member(body, "inputs");
  if (!items || !items->is_array()) throw invalid_input("Expected \"instances\" to be a list.");
  return *items;
}

}  // namespace

std::string listing(const Models& models) {
  std::vector<std::string> names;
  if (const Handler* only = models.only()) names.push_back(json_string(only->manifest().name));
  for (const ListedModel& model : models.listed()) names.push_back(json_string(model.name));
  // OpenAI has the same path, and its clients read `data`.
  const auto for_openai = [](const std::string& name) {
    return R"({"id":)" + name + R"(,"object":"model","created":0,"owned_by":"torchcdk"})";
  };
  return R"({"models":[)" + join(names, ",", std::identity()) + R"(],"object":"list","data":[)" +
         join(names, ",", for_openai) + "]}";
}

std::string ready(const Models& models, std::string_view name) {
  if (name.empty()) return R"({"live":true,"ready":true})";
  // A health check needs no key, so it is not told the names.
  if (models.listed().size() > 1 && !models.lists(name)) {
    throw Error(ErrorKind::not_found, "There is no such model. GET /v1/models lists them.");
  }
  return R"({"name":)" + json_string(name) + R"(,"ready":true})";
}

std::string metadata(const Handler& handler, std::string_view name) {
  return R"({"name":)" + json_string(name) + R"(,"versions":["1"],"platform":)" +
         json_string(handler.engine().name()) + R"(,"inputs":)" + described_inputs(handler.spec()) +
         R"(,"outputs":)" + described_outputs(handler) + "}";
}

std::string predict(const peer::Call& call) {
  check_options(call.handler.spec(), call.body);
  return answer_instances(call.handler, instances_of(call.body), call.body, call.context,
                          call.max_bytes);
}

std::string explain(const peer::Call& call) {
  const Reply reply = torchcdk::explain(call.handler, call.body, call.context);
  return R"({"explanations":[)" + torchserve_explanation(reply, call.max_bytes) + "]}";
}

std::string infer(const peer::Call& call, std::string_view model) {
  constexpr auto idle = std::to_array<std::string_view>(
      {"binary_data_output", "priority", "timeout", "content_type", "headers"});
  check_options(call.handler.spec(), call.body, idle);
  const Requests requests = requests_of(call.handler.spec(), call.body);
  std::vector<Reply> replies;
  predict_batch(
      call.handler, requests.texts.size(),
      [&](std::size_t index) {
        HeldRequest item{JsonDocument(requests.texts[index])};
        std::get<Instance>(item.request).batch = call.body;
        return item;
      },
      [&](std::size_t index, Outcome outcome) {
        if (const auto* error = std::get_if<Error>(&outcome)) {
          const auto item = requests.are_items ? "Item " + std::to_string(index) + ": " : "";
          throw Error(error->kind(), item + error->what());
        }
        replies.push_back(std::get<Reply>(std::move(outcome)));
      },
      call.context);
  const StageTimer timer(call.context.postprocess);
  const auto id = string_member(call.body, "id").value_or(call.context.request_id);
  return R"({"model_name":)" + json_string(model) + R"(,"model_version":"1","id":)" +
         json_string(id) + R"(,"outputs":)" +
         outputs_of(call.handler.spec(), replies, requests.are_items, member(call.body, "outputs"),
                    call.max_bytes) +
         "}";
}

HttpReply error_reply(const Error& error) {
  return {.status = error.http_status(), .body = R"({"error":)" + json_string(error.what()) + "}"};
}

}  // namespace torchcdk::kserve
