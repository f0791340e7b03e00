#include "events/http/text_tasks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <limits>
#include <numeric>

#include "core/json_text.h"
#include "core/stoppable.h"
#include "handler/known_options.h"
#include "handler/predict.h"

namespace torchcdk::peer {
namespace {

/// Those of Jina, vLLM and Voyage, each with the JSON value that asks for nothing.
constexpr auto other_embedders_options =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"task", "null"},
                                                                  {"late_chunking", "false"},
                                                                  {"normalized", "true"},
                                                                  {"embedding_type", R"("float")"},
                                                                  {"add_special_tokens", "true"},
                                                                  {"output_dtype", R"("float")"}});

struct TaskNames {
  std::string_view handler;
  std::string_view routes;
};

TaskNames names_of(Task task) {
  switch (task) {
    case Task::embedder:
      return {"a text_embedder", "/, /embed or /v1/embeddings"};
    case Task::classifier:
      return {"a text_classifier", "/ or /predict"};
    case Task::reranker:
      return {"a text_reranker", "/, /rerank, /v1/rerank or /v2/rerank"};
    case Task::entities:
      return {"a token_classifier", "/ or /pipeline"};
    case Task::answerer:
      return {"a question_answerer", "/ or /pipeline"};
    case Task::other:
      break;
  }
  return {"none of the text tasks", "/"};
}

void scale_to_unit(std::span<float> values) {
  const auto add_square = [](double sum, double value) { return sum + value * value; };
  const double length =
      std::max(std::sqrt(std::accumulate(values.begin(), values.end(), 0.0, add_square)), 1e-12);
  for (float& value : values) value = static_cast<float>(value / length);
}

double number_of(const Reply& record, std::string_view name) {
  const Tensor number = value_of<Tensor>(record, name).to(DType::f64);
  return number.size() == 1 ? number.values<double>().front() : std::nan("");
}

}  // namespace

Task task_of(const Spec& spec) {
  if (spec.inputs.empty() || spec.outputs.empty()) return Task::other;
  if (spec.inputs.front().encoding != Encoding::text) return Task::other;
  const auto& output = spec.outputs.front();
  const bool one_input = spec.inputs.size() == 1;
  if (one_input && output.form == Form::embedding) return Task::embedder;
  if (one_input && output.form == Form::classes) return Task::classifier;
  if (output.name == "ranks") return Task::reranker;
  if (output.name == "entities") return Task::entities;
  return output.name == "answer" ? Task::answerer : Task::other;
}

void require_task(const Spec& spec, Task task) {
  if (task_of(spec) == task) return;
  const auto own = names_of(task_of(spec));
  throw Error(ErrorKind::wrong_task,
              std::format("This route is for {}, and the function is {}. POST to {}.",
                          names_of(task).handler, own.handler, own.routes));
}

void require_option(const Handler& handler, std::string_view field, bool is_used) {
  if (!is_used || handler.has_task()) return;
  throw bad_field(field,
                  "The function does not take this, since its handler is hand-edited or its "
                  "settings have no text task as `handler`.");
}

std::string passed_on(const Call& call, std::initializer_list<std::string_view> own) {
  const Spec& spec = call.handler.spec();
  std::vector<std::string_view> known(own);
  std::string members;
  const auto pass_on = [&](std::string_view name) {
    known.push_back(name);
    const auto value = call.options().find(name);
    if (value) members += json_string(name) + ":" + simdjson::minify(*value) + ",";
    return value.has_value();
  };
  for (const auto name : cutting_options) pass_on(name);
  for (const auto name : prompt_options) {
    // A handler that lists its options judges this one itself.
    require_option(call.handler, name, pass_on(name) && !spec.parameters);
  }
  refuse_other_options(spec, call.body, known);
  return members;
}

std::string own_request(std::string_view fields, std::string_view parameters) {
  if (!parameters.empty()) parameters.remove_suffix(1);
  return std::string("{")
      .append(fields)
      .append(R"("parameters":{)")
      .append(parameters)
      .append("}}");
}

Reply ask(const Call& call, const std::string& request) {
  const JsonDocument document(request);
  return predict(call.handler, document.root(), call.context);
}

void ask_each(const Call& call, std::size_t count,
              const std::function<std::string(std::size_t)>& request,
              const std::function<void(std::size_t, const Reply&)>& sink) {
  const auto source = [&](std::size_t index) {
    return HeldRequest(JsonDocument(request(index)), /*is_item=*/false);
  };
  const auto take = [&](std::size_t index, const Outcome& outcome) {
    if (const auto* error = std::get_if<Error>(&outcome)) {
      if (count == 1 || error->kind() != ErrorKind::invalid_input) throw *error;
      throw Error(error->kind(), "Item " + std::to_string(index) + ": " + error->what());
    }
    const StageTimer timer(call.context.postprocess);
    sink(index, std::get<Reply>(outcome));
  };
  predict_batch(call.handler, count, source, take, call.context);
}

void embed_each(const Call& call, const Texts& texts,
                const std::function<void(std::size_t, std::span<const float>)>& sink) {
  for (const auto& [name, usual] : other_embedders_options) {
    const auto value = member(call.body, name);
    if (!value || simdjson::minify(*value) == usual) continue;
    throw bad_field(name, "The function does not have this option, which would change the answer.");
  }
  std::string parameters = passed_on(call, {"dimensions", "normalize", "encoding_format"});
  const auto dimensions = call.options().count("dimensions");
  const bool normalize = call.options().flag("normalize").value_or(true);
  require_option(call.handler, "normalize", !normalize);
  if (call.handler.has_task()) parameters += std::format(R"("normalize":{},)", normalize);
  const auto request = [&](std::size_t index) {
    return own_request(R"("data":)" + json_string(texts[index]) + ",", parameters);
  };
  ask_each(call, texts.size(), request, [&](std::size_t index, const Reply& reply) {
    const auto& name = call.handler.spec().outputs.front().name;
    const Tensor whole = value_of<Tensor>(reply, name).to(DType::f32);
    const std::size_t width = dimensions.value_or(whole.size());
    if (width > whole.size()) {
      throw bad_field("dimensions", std::format("The model gives only {}.", whole.size()));
    }
    const auto kept = whole.values<float>().first(width);
    std::vector<float> values(kept.begin(), kept.end());
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      call.context.model_failed = true;
      throw Error(ErrorKind::model_error, "The model gave NaN or infinite values.");
    }
    if (normalize && (width < whole.size() || !call.handler.has_task())) scale_to_unit(values);
    sink(index, values);
  });
}

std::string rank_request(std::string_view query, const Texts& texts, bool raw_scores,
                         std::string_view parameters) {
  std::string list;
  for (const auto text : texts) list += (list.empty() ? "" : ",") + json_string(text);
  return own_request(std::format(R"("query":{},"texts":[{}],"top_k":{},"raw_scores":{},)",
                                 json_string(query), list, texts.size(), raw_scores),
                     parameters);
}

std::vector<Rank> ranks_of(const Reply& reply, std::size_t count) {
  std::vector<Rank> ranks;
  for (const auto& record : value_of<ReplyRecords>(reply, "ranks")) {
    keep_to_deadline(sizeof(ReplyField));
    const double index = number_of(record, "index");
    if (std::isnan(index) || index < 0 || index >= static_cast<double>(count)) {
      throw Error(ErrorKind::model_error, "The handler ranked a text that was not sent.");
    }
    ranks.push_back(
        {static_cast<std::size_t>(index), static_cast<float>(number_of(record, "score"))});
  }
  return ranks;
}

std::string class_parameters(const Handler& handler, std::optional<std::size_t> top_k,
                             bool raw_scores) {
  if (!handler.has_task()) return "";
  return std::format(R"("top_k":{},"raw_scores":{},)",
                     top_k.value_or(std::numeric_limits<std::int32_t>::max()), raw_scores);
}

std::string classify_request(std::string_view text, std::optional<std::string_view> pair,
                             std::string_view parameters) {
  std::string fields = R"("data":)" + json_string(text) + ",";
  if (pair) fields += R"("pair":)" + json_string(*pair) + ",";
  return own_request(fields, parameters);
}

const Classes& classes_of(const Spec& spec, const Reply& reply) {
  return value_of<Classes>(reply, spec.outputs.front().name);
}

void append_floats(std::string& out, std::span<const float> values) {
  keep_to_deadline(values.size_bytes());
  out += '[';
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i > 0) out += ',';
    append_number(out, values[i]);
  }
  out += ']';
}

}  // namespace torchcdk::peer
