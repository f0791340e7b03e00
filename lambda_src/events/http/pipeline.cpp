#include "events/http/pipeline.h"

#include <format>
#include <set>

#include "core/json_text.h"
#include "events/http/tei.h"

namespace torchcdk::pipeline {
namespace {

using peer::Task;

/// A parameter that is passed over would give an answer other than the one that was asked for.
void allow_only(const peer::Call& call, std::string_view name, std::string_view json_value) {
  const auto value = call.options().find(name);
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

std::string text_classification(const peer::Call& call) {
  const Spec& spec = call.handler.spec();
  std::string parameters = peer::passed_on(call, {"top_k", "function_to_apply"});
  const auto top_k = call.options().count("top_k");
  const bool raw_scores = call.options().text("function_to_apply") == "none";
  parameters += peer::class_parameters(call.handler, top_k, raw_scores);
  peer::require_option(call.handler, "top_k", top_k.has_value());
  peer::require_option(call.handler, "function_to_apply", raw_scores);
  if (!raw_scores) {
    const auto activation = spec.outputs.front().activation;
    allow_only(call, "function_to_apply",
               activation == ScoreActivation::none      ? R"("none")"
               : activation == ScoreActivation::sigmoid ? R"("sigmoid")"
                                                        : R"("softmax")");
  }
  return for_each_text(
      call, /*always_a_list=*/true,
      [&](std::string_view text) { return peer::classify_request(text, std::nullopt, parameters); },
      [&](const Reply& reply) { return tei::predictions(peer::classes_of(spec, reply)); });
}

std::string token_classification(const peer::Call& call) {
  std::string parameters = peer::passed_on(call, {"aggregation_strategy", "ignore_labels"});
  if (const auto strategy = call.options().text("aggregation_strategy")) {
    parameters += R"("aggregation":)" + json_string(*strategy) + ",";
  }
  const auto listed = call.options().find("ignore_labels");
  const auto labels = listed ? peer::as_texts(*listed, "ignore_labels") : peer::Texts{};
  const std::set ignored(labels.begin(), labels.end());
  const auto result = [&](const Reply& reply) {
    std::string out;
    for (Reply entity : peer::value_of<ReplyRecords>(reply, "entities")) {
      if (ignored.contains(peer::value_of<std::string>(entity, "label"))) continue;
      for (auto& field : entity) {
        if (field.name == "label") field.name = "entity_group";
        if (field.name == "text") field.name = "word";
      }
      out += (out.empty() ? "" : ",") + to_json(entity, call.max_bytes);
      check_reply_size(out.size(), call.max_bytes);
    }
    return '[' + out + ']';
  };
  const auto request = [&](std::string_view text) {
    return peer::own_request(R"("data":)" + json_string(text) + ",", parameters);
  };
  return for_each_text(call, /*always_a_list=*/false, request, result);
}

std::string question_answering(const peer::Call& call) {
  const auto parameters = peer::passed_on(
      call, {"top_k", "align_to_words", "handle_impossible_answer", "max_answer_len"});
  allow_only(call, "top_k", "1");
  allow_only(call, "align_to_words", "true");
  allow_only(call, "handle_impossible_answer", "false");
  allow_only(call, "max_answer_len", "15");
  const Json inputs = peer::required(call.body, "inputs");
  const auto question = json_string(peer::text(inputs, "question"));
  const auto context = json_string(peer::text(inputs, "context"));
  const auto fields = std::format(R"("question":{},"context":{},)", question, context);
  return to_json(peer::ask(call, peer::own_request(fields, parameters)), call.max_bytes);
}

}  // namespace

std::string answer(const peer::Call& call) {
  switch (peer::task_of(call.handler.spec())) {
    case Task::embedder:
      return tei::embed(call);
    case Task::classifier:
      return text_classification(call);
    case Task::entities:
      return token_classification(call);
    case Task::answerer:
      return question_answering(call);
    case Task::reranker:
      return tei::predict(call);
    case Task::other:
      break;
  }
  throw Error(ErrorKind::wrong_task,
              "This route is for the text tasks, and the function is none of them. POST to /.");
}

}  // namespace torchcdk::pipeline
