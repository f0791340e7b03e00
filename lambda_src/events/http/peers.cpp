#include "events/http/peers.h"

#include <algorithm>
#include <array>

#include "events/http/cohere.h"
#include "events/http/kserve.h"
#include "events/http/openai.h"
#include "events/http/pipeline.h"
#include "events/http/tei.h"
#include "events/media_type.h"
#include "inputs/table/table_json.h"

namespace torchcdk {
namespace {

bool has_own_fields(const Spec& spec, Json body) {
  const auto has = [&](std::string_view name) { return member(body, name).has_value(); };
  return std::ranges::any_of(spec.inputs, has, &Input::name) ||
         std::ranges::any_of(std::array{"data", "body", "instances", "action", "query", "question"},
                             has);
}

/// Hugging Face's client posts to the very address that it is given, and cannot read our replies.
bool is_hub_client(const Spec& spec, const HttpEvent& event) {
  return peer::task_of(spec) != peer::Task::other &&
         event.header("user-agent").find("hf_hub/") != std::string::npos &&
         bare_type(event.header("content-type")) == "application/json";
}

LongTexts long_texts_on(const HttpRoute& route) {
  if (route.endpoint == Endpoint::kserve_predict) return LongTexts::marked;  // our own replies
  const bool cuts_by_default = route.dialect == Dialect::tei || route.dialect == Dialect::cohere;
  return cuts_by_default ? LongTexts::counted : LongTexts::refused;
}

std::string adapted(const HttpRoute& route, const peer::Call& call) {
  if (!call.body.is_object()) {
    throw Error(ErrorKind::invalid_input,
                "The body is " + std::string(kind_of(call.body)) + "; expected a JSON object.");
  }
  switch (route.endpoint) {
    case Endpoint::kserve_predict:
      return kserve::predict(call);
    case Endpoint::kserve_explain:
      return kserve::explain(call);
    case Endpoint::kserve_infer:
      return kserve::infer(call, route.model);
    case Endpoint::openai_embeddings:
      return openai::embeddings(call);
    case Endpoint::cohere_v1_rerank:
      return cohere::rerank(call, 1);
    case Endpoint::cohere_v2_rerank:
      return cohere::rerank(call, 2);
    case Endpoint::tei_embed:
      return tei::embed(call);
    case Endpoint::tei_rerank:
      return tei::rerank(call);
    case Endpoint::tei_predict:
      return tei::predict(call);
    default:
      return pipeline::answer(call);
  }
}

}  // namespace

std::optional<std::string> answer_peer(Handler& handler, const HttpEvent& event, HttpRoute& route,
                                       Context& context) {
  const Spec& spec = handler.spec();
  const bool is_root = route.endpoint == Endpoint::invocations;
  if (route.dialect == Dialect::own && !(is_root && is_hub_client(spec, event)))
    return std::nullopt;

  if (route.dialect == Dialect::kserve &&
      !event.header("inference-header-content-length").empty()) {
    throw Error(ErrorKind::unsupported_media_type,
                "Only JSON is read here. Set each input with binary_data=False.");
  }
  // An API's owner may have chosen a peer's path for our own requests.
  const bool is_shared = route.endpoint == Endpoint::tei_predict ||
                         (event.was_matched_by_name() && route.dialect != Dialect::kserve);
  const auto type = bare_type(event.header("content-type"));
  const bool is_own_body = type == "text/csv" || type.starts_with("image/") ||
                           type.starts_with("multipart/") || type == "application/x-npy" ||
                           type == "application/octet-stream" || is_json_lines_type(type);
  const bool has_no_peer = event.was_matched_by_name() && peer::task_of(spec) == peer::Task::other;
  if (is_shared && (is_own_body || has_no_peer || spec.table)) {
    route = {Endpoint::invocations, route.method};
    return std::nullopt;
  }

  const auto document = [&] {
    const StageTimer timer(context.preprocess);
    std::string storage;
    return spec.table ? table_document(event.body(storage)) : JsonDocument(event.body(storage));
  }();
  const Json body = document.root();
  if (is_root) {
    if (!member(body, "inputs") || has_own_fields(spec, body)) return std::nullopt;
    route = {Endpoint::pipeline, route.method, "", Dialect::tei};
  } else if (is_shared && has_own_fields(spec, body) && !member(body, "documents")) {
    route = {Endpoint::invocations, route.method};
    return std::nullopt;
  }
  context.long_texts = long_texts_on(route);
  return adapted(route, {handler, body, context, event.reply_limit()});
}

HttpReply error_reply(const Error& error, Dialect dialect) {
  switch (dialect) {
    case Dialect::openai:
      return openai::error_reply(error);
    case Dialect::cohere:
      return cohere::error_reply(error);
    case Dialect::tei:
      return tei::error_reply(error);
    case Dialect::kserve:
      return kserve::error_reply(error);
    case Dialect::own:
      break;
  }
  return {.status = error.http_status(), .body = error.to_json()};
}

}  // namespace torchcdk
