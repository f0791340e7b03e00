#include "events/http/tei.h"

#include <format>
#include <vector>

#include "core/json_text.h"

namespace torchcdk::tei {
namespace {

using peer::Task;

struct Sequence {
  std::string_view text;
  std::optional<std::string_view> pair;
};

Sequence sequence_of(Json value) {
  if (!value.is_array()) return {peer::as_text(value, "inputs"), std::nullopt};
  const auto texts = peer::as_texts(value, "inputs");
  if (texts.size() > 2) {
    throw peer::bad_field("inputs",
                          "A list of strings is one text or one pair. For a batch, put "
                          R"(each in a list of its own: [["one"], ["two"], ["three"]].)");
  }
  return {texts.front(), texts.size() == 2 ? std::optional(texts.back()) : std::nullopt};
}

/// A reranker has one label, which transformers names so.
std::vector<std::string> labels_of(const Handler& handler) {
  if (!handler.labels().empty()) return handler.labels();
  if (peer::task_of(handler.spec()) == Task::reranker) return {"LABEL_0"};
  const auto& outputs = handler.manifest().outputs;
  const bool has_width = outputs.size() == 1 && !outputs.front().shape.empty();
  std::vector<std::string> numbers;
  while (has_width && std::ssize(numbers) < outputs.front().shape.back()) {
    numbers.push_back(std::to_string(numbers.size()));
  }
  return numbers;
}

std::string model_type(const Handler& handler) {
  const Task task = peer::task_of(handler.spec());
  if (task == Task::embedder) {
    const bool is_cls = handler.spec().outputs.front().pooling == Pooling::cls;
    return std::format(R"({{"embedding":{{"pooling":"{}"}}}})", is_cls ? "cls" : "mean");
  }
  if (task != Task::classifier && task != Task::reranker) {
    throw Error(ErrorKind::wrong_task,
                "This route is for a text_embedder, a text_classifier or a text_reranker. GET "
                "/models/NAME describes any function.");
  }
  std::string by_id;
  std::string by_label;
  for (std::size_t id = 0; const auto& label : labels_of(handler)) {
    by_id += std::format(R"({}"{}":{})", id == 0 ? "" : ",", id, json_string(label));
    by_label += std::format("{}{}:{}", id == 0 ? "" : ",", json_string(label), id);
    ++id;
  }
  return std::format(R"({{"{}":{{"id2label":{{{}}},"label2id":{{{}}}}}}})",
                     task == Task::reranker ? "reranker" : "classifier", by_id, by_label);
}

}  // namespace

std::string embed(const peer::Call& call) {
  peer::require_task(call.handler.spec(), Task::embedder);
  const auto texts = peer::texts_to_embed(call.body, "inputs");
  std::string out = "[";
  peer::embed_each(call, texts, [&](std::size_t index, std::span<const float> values) {
    if (index > 0) out += ',';
    peer::append_floats(out, values);
    check_reply_size(out.size(), call.max_bytes);
  });
  return out + ']';
}

std::string rerank(const peer::Call& call) {
  peer::require_task(call.handler.spec(), Task::reranker);
  const auto query = peer::text(call.body, "query");
  const auto texts = peer::as_texts(peer::required(call.body, "texts"), "texts");
  const auto parameters = peer::passed_on(call, {"raw_scores", "return_text"});
  const bool raw_scores = call.options().flag("raw_scores").value_or(false);
  const bool returns_text = call.options().flag("return_text").value_or(false);
  const Reply reply = peer::ask(call, peer::rank_request(query, texts, raw_scores, parameters));

  std::string out;
  for (const auto [index, score] : peer::ranks_of(reply, texts.size())) {
    out += std::format(R"({}{{"index":{},)", out.empty() ? "" : ",", index);
    if (returns_text) out += R"("text":)" + json_string(texts[index]) + ",";
    out += R"("score":)";
    append_number(out, score);
    out += '}';
    check_writing(out.size(), call.max_bytes);
  }
  return '[' + out + ']';
}

std::string predict(const peer::Call& call) {
  const Spec& spec = call.handler.spec();
  const bool ranks = peer::task_of(spec) == Task::reranker;
  if (!ranks) peer::require_task(spec, Task::classifier);
  std::string parameters = peer::passed_on(call, {"raw_scores"});
  const bool raw_scores = call.options().flag("raw_scores").value_or(false);
  peer::require_option(call.handler, "raw_scores", raw_scores);
  if (!ranks) parameters += peer::class_parameters(call.handler, std::nullopt, raw_scores);
  const Json inputs = peer::required(call.body, "inputs");
  const bool is_batch = inputs.at(0).is_array();
  std::vector<Sequence> sequences;
  if (is_batch) {
    for (const Json item : simdjson::dom::array(inputs)) sequences.push_back(sequence_of(item));
  } else {
    sequences.push_back(sequence_of(inputs));
  }

  const auto request = [&](std::size_t index) {
    const auto& [text, pair] = sequences[index];
    peer::require_option(call.handler, "inputs", pair.has_value());
    if (!ranks) return peer::classify_request(text, pair, parameters);
    if (!pair) throw peer::bad_field("inputs", "A reranker scores pairs: [query, text].");
    return peer::rank_request(text, {*pair}, raw_scores, parameters);
  };
  std::string out;
  const auto append = [&](std::size_t index, const Reply& reply) {
    if (index > 0) out += ',';
    out += ranks ? predictions(
                       {{0, labels_of(call.handler).front(), peer::ranks_of(reply, 1).at(0).score}})
                 : predictions(peer::classes_of(spec, reply));
    check_reply_size(out.size(), call.max_bytes);
  };
  peer::ask_each(call, sequences.size(), request, append);
  return is_batch ? '[' + out + ']' : out;
}

std::string info(const Handler& handler) {
  // Any batch is taken. Clients split their work by this size, at which a reply still fits.
  constexpr std::size_t batch_size = 32;
  const auto type = model_type(handler);
  const auto& manifest = handler.manifest();
  const bool is_half = !manifest.outputs.empty() && manifest.outputs.front().type == "half";
  const std::size_t tokens = handler.spec().inputs.front().most_tokens;
  return std::format(
      R"({{"model_id":{0},"model_sha":{1},"model_dtype":"{2}","served_model_name":{0},)"
      R"("model_type":{3},"max_concurrent_requests":1,"max_input_length":{4},)"
      R"("max_batch_tokens":{5},"max_batch_requests":null,"max_client_batch_size":{6},)"
      R"("auto_truncate":true,"tokenization_workers":1,"version":"torchcdk","sha":null,)"
      R"("docker_label":null}})",
      json_string(manifest.name), manifest.sha256.empty() ? "null" : json_string(manifest.sha256),
      is_half ? "float16" : "float32", type, tokens, tokens * batch_size, batch_size);
}

std::string predictions(const Classes& classes) {
  std::string out;
  for (const auto& scored : classes) {
    out += out.empty() ? R"({"score":)" : R"(,{"score":)";
    append_number(out, scored.probability);
    out += R"(,"label":)" + json_string(scored.label) + "}";
  }
  return '[' + out + ']';
}

HttpReply error_reply(const Error& error) {
  int status = error.http_status();
  if (error.kind() == ErrorKind::invalid_input) status = 422;
  if (error.kind() == ErrorKind::wrong_task || error.kind() == ErrorKind::model_error) status = 424;
  std::string_view type = status == 424 || status >= 500 ? "Backend" : "Validation";
  if (error.kind() == ErrorKind::empty_batch) type = "Empty";
  return {
      .status = status,
      .body = std::format(R"({{"error":{},"error_type":"{}"}})", json_string(error.what()), type)};
}

}  // namespace torchcdk::tei
