#include "events/http/pipeline.h"

#include <algorithm>
#include <format>

#include "core/json_text.h"
#include "events/http/tei.h"
#include "handler/predict.h"

namespace torchcdk::pipeline {
namespace {

using peer::Task;

Json parameters_of(Json body) {
  static const JsonDocument none("{}");
  const Json parameters = member(body, "parameters").value_or(none.root());
  if (!parameters.is_object()) throw peer::bad_field("parameters", "Expected an object.");
  return parameters;
}

/// A parameter that is passed over would give an answer other than the one that was asked for.
void allow_only(Json parameters, std::string_view name, std::string_view json_value) {
  const auto value = member(parameters, name);
  if (value && simdjson::minify(*value) != json_value) {
    throw peer::bad_field(name, std::format("This function works only with {}.", json_value));
  }
}

/// One text gives one result, and a list of texts a list of results.
std::string for_each_text(const peer::Call& call, bool always_a_list,
                          const std::function<std::string(std::string_view)>& request,
                          const std::function<std::string(const Reply&)>& result) {
  const Json inputs = peer::required(call.body, "inputs");
  const auto texts = inputs.is_array() ? peer::as_texts(inputs, "inputs")
                                       : peer::Texts{peer::as_text(inputs, "inputs")};
  std::string out;
  peer::ask_each(
      call, texts.size(), [&](std::size_t index) { return request(texts[index]); },
      [&](std::size_t index, const Reply& reply) {
        out += (index == 0 ? "" : ",") + result(reply);
        check_reply_size(out.size(), call.max_bytes);
      });
  return always_a_list || inputs.is_array() ? '[' + out + ']' : out;
}

std::string text_classification(const peer::Call& call, Json parameters) {
  const Spec& spec = call.handler.spec();
  const auto top_k = peer::count(parameters, "top_k");
  const bool raw_scores = peer::optional_text(parameters, "function_to_apply") == "none";
  peer::require_option(call.handler, "top_k", top_k.has_value());
  peer::require_option(call.handler, "function_to_apply", raw_scores);
  if (!raw_scores) {
    const auto activation = spec.outputs.front().activation;
    allow_only(parameters, "function_to_apply",
               activation == ScoreActivation::none      ? R"("none")"
               : activation == ScoreActivation::sigmoid ? R"("sigmoid")"
                                                        : R"("softmax")");
  }
  return for_each_text(
      call, /*always_a_list=*/true,
      [&](std::string_view text) {
        return peer::classify_request(text, std::nullopt, top_k, raw_scores);
      },
      [&](const Reply& reply) { return tei::predictions(peer::classes_of(spec, reply)); });
}

std::string token_classification(const peer::Call& call, Json parameters) {
  allow_only(parameters, "stride", "null");
  const auto strategy = peer::optional_text(parameters, "aggregation_strategy");
  const auto asked =
      strategy ? R"(,"parameters":{"aggregation":)" + json_string(*strategy) + "}" : "";
  const auto listed = member(parameters, "ignore_labels");
  const auto ignored = listed ? peer::as_texts(*listed, "ignore_labels") : peer::Texts{};
  const auto result = [&](const Reply& reply) {
    std::string out;
    for (Reply entity : peer::value_of<ReplyRecords>(reply, "entities")) {
      if (std::ranges::count(ignored, peer::value_of<std::string>(entity, "label")) > 0) continue;
      for (auto& field : entity) {
        if (field.name == "label") field.name = "entity_group";
        if (field.name == "text") field.name = "word";
      }
      out += (out.empty() ? "" : ",") + to_json(entity, call.max_bytes);
    }
    return '[' + out + ']';
  };
  const auto request = [&](std::string_view text) {
    return R"({"data":)" + json_string(text) + asked + "}";
  };
  return for_each_text(call, /*always_a_list=*/false, request, result);
}

std::string question_answering(const peer::Call& call, Json parameters) {
  allow_only(parameters, "top_k", "1");
  allow_only(parameters, "align_to_words", "true");
  allow_only(parameters, "handle_impossible_answer", "false");
  allow_only(parameters, "max_answer_len", "15");
  for (const auto* name : {"doc_stride", "max_seq_len", "max_question_len"}) {
    allow_only(parameters, name, "null");
  }
  const Json inputs = peer::required(call.body, "inputs");
  const auto question = json_string(peer::text(inputs, "question"));
  const auto context = json_string(peer::text(inputs, "context"));
  Reply reply =
      peer::ask(call, std::format(R"({{"question":{},"context":{}}})", question, context));
  if (was_cut(call.handler.spec(), reply)) reply.pop_back();
  return to_json(reply, call.max_bytes);
}

}  // namespace

std::string answer(const peer::Call& call) {
  switch (peer::task_of(call.handler.spec())) {
    case Task::embedder:
      return tei::embed(call);
    case Task::classifier:
      return text_classification(call, parameters_of(call.body));
    case Task::entities:
      return token_classification(call, parameters_of(call.body));
    case Task::answerer:
      return question_answering(call, parameters_of(call.body));
    case Task::reranker:
      return tei::predict(call);
    case Task::other:
      break;
  }
  throw Error(ErrorKind::wrong_task,
              "This route is for the text tasks, and the function is none of them. POST to /.");
}

}  // namespace torchcdk::pipeline
