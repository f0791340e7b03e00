#include "events/http/peers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "events/http/kserve.h"
#include "events/http/pipeline.h"
#include "events/media_type.h"

namespace torchcdk {
namespace {

bool has_own_fields(const Spec& spec, Json body) {
  const auto has = [&](std::string_view name) { return member(body, name).has_value(); };
  constexpr std::array of_peers{"inputs", "input", "messages", "prompt", "texts", "documents"};
  if (spec.hooks.has_preprocess && std::ranges::none_of(of_peers, has)) return true;
  return std::ranges::any_of(spec.inputs, has, &Input::name) ||
         std::ranges::any_of(std::array{"data", "body", "instances", "action", "query", "question"},
                             has);
}

/// Hugging Face's client posts to the very address that it is given, and cannot read our replies.
bool is_hub_client(const HttpEvent& event) {
  return event.header("user-agent").find("hf_hub/") != std::string::npos &&
         bare_type(event.header("content-type")) == "application/json";
}

bool is_marked(const PeerRoute& route, Json body) {
  return !route.mark.empty() && member(body, route.mark);
}

HttpReply as_reply(std::string json) { return {.body = std::move(json)}; }
HttpReply as_reply(HttpReply reply) { return reply; }

HttpReply adapted(const HttpRoute& route, const peer::Call& call) {
  if (!call.body.is_object()) {
    throw invalid_input("The body is " + std::string(kind_of(call.body)) +
                        "; expected a JSON object.");
  }
  switch (route.endpoint) {
    case Endpoint::kserve_predict:
      return as_reply(kserve::predict(call));
    case Endpoint::kserve_explain:
      return as_reply(kserve::explain(call));
    case Endpoint::kserve_infer:
      return as_reply(kserve::infer(call, route.model));
    default:
      break;
  }
  const std::string_view path = route.peer->path;
  if (const PeerRoute* own = routes_of(call.handler).find(path)) {
    return std::visit([&](auto answer) { return as_reply(answer(call)); }, own->answer);
  }
  throw wrong_task(call.handler,
                   [&](const TaskRoutes& task) { return task.find(path) != nullptr; });
}

/// Nothing if the body is JSON after all, as `curl -d` sends it.
std::optional<HttpReply> answer_upload(Handler& handler, const HttpEvent& event,
                                       const HttpRoute& route, Context& context,
                                       Responder& responder) {
  const auto type = event.header("content-type");
  std::string storage;
  const Content upload{timed(context.preprocess, [&] { return event.body(storage); }), type};
  if (upload.bytes.starts_with('{')) return std::nullopt;
  const JsonDocument no_fields("{}");
  return adapted(route,
                 {handler, no_fields.root(), context, event.reply_limit(), responder, upload});
}

}  // namespace

std::optional<HttpReply> answer_peer(Handler& handler, const HttpEvent& event, HttpRoute& route,
                                     Context& context, Responder& responder) {
  const Spec& spec = handler.spec();
  const bool is_root = route.endpoint == Endpoint::invocations;
  const TaskRoutes& own = routes_of(handler);
  const PeerRoute* for_hub = is_root ? own.find(pipeline::path) : nullptr;
  if (route.dialect == &own_dialect && !(for_hub != nullptr && is_hub_client(event))) {
    return std::nullopt;
  }

  if (route.dialect == &kserve::dialect &&
      !event.header("inference-header-content-length").empty()) {
    throw Error(ErrorKind::unsupported_media_type,
                "Only JSON is read here. Set each input with binary_data=False.");
  }
  // An API's owner may have chosen a peer's path for our own requests.
  const bool is_shared =
      route.dialect != &kserve::dialect &&
      (event.was_matched_by_name() || (route.peer != nullptr && route.peer->path == "predict"));
  const auto type = bare_type(event.header("content-type"));
  if (route.peer != nullptr && type != "application/json") {
    // Where an API's owner chose the path, only the function's own task has a claim to it.
    const PeerRoute* served = own.find(route.peer->path);
    if (served != nullptr ? served->takes_uploads : route.peer->takes_uploads && !is_shared) {
      if (auto reply = answer_upload(handler, event, route, context, responder)) return reply;
    }
  }
  const bool is_own_body = type == "text/csv" || type.starts_with("image/") ||
                           type.starts_with("multipart/") || type == "application/x-npy" ||
                           type == "application/octet-stream" || is_json_lines_type(type) ||
                           is_audio_type(type);
  const bool has_no_peer = event.was_matched_by_name() && own.routes.empty();
  if (is_shared && (is_own_body || has_no_peer || spec.table)) {
    route = {Endpoint::invocations, route.method};
    return std::nullopt;
  }

  const auto document = timed(context.preprocess, [&] {
    std::string storage;
    return parse_request(spec, event.body(storage));
  });
  const Json body = document.root();
  if (is_root) {
    if (!member(body, "inputs") || has_own_fields(spec, body)) return std::nullopt;
    route = {Endpoint::task, route.method, "", for_hub->dialect, for_hub};
  } else if (is_shared && has_own_fields(spec, body) && !is_marked(*route.peer, body)) {
    route = {Endpoint::invocations, route.method};
    return std::nullopt;
  }
  // KServe's :predict gives our own replies.
  const bool can_mark = route.endpoint == Endpoint::kserve_predict;
  context.long_texts = can_mark ? LongTexts::marked : route.dialect->long_texts;
  return adapted(route, {handler, body, context, event.reply_limit(), responder});
}

}  // namespace torchcdk
