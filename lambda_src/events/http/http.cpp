#include "events/http/http.h"

#include <algorithm>
#include <chrono>
#include <format>

#include "core/ascii.h"
#include "core/json_text.h"
#include "core/log.h"
#include "events/http/accept.h"
#include "events/http/event.h"
#include "events/http/form.h"
#include "events/http/keys.h"
#include "events/http/kserve.h"
#include "events/http/model_choice.h"
#include "events/http/peers.h"
#include "events/http/pieces.h"
#include "events/http/routes.h"
#include "events/http/tei.h"
#include "events/http/torchserve.h"
#include "events/payload.h"
#include "handler/describe.h"
#include "handler/explain.h"
#include "handler/known_options.h"
#include "handler/predict.h"
#include "outputs/csv.h"
#include "outputs/npy.h"
#include "outputs/parsed_reply.h"

namespace torchcdk {
namespace {

HttpReply error_response(const Error& error, const Dialect* dialect) {
  // Lambda counts this invocation as a success, so the log is where its owner finds the cause.
  if (error.http_status() >= 500) log_object(error.to_json(), LogLevel::error);
  auto response = dialect->error_reply(error);
  if (error.kind() == ErrorKind::unauthorized) {
    response.headers.emplace_back("WWW-Authenticate", "Bearer");
  }
  return response;
}

bool has_text(const Reply& reply) {
  return std::ranges::any_of(reply, [](const ReplyField& field) {
    return field.name == "text" && field.form != Form::json &&
           std::holds_alternative<std::string>(field.value);
  });
}

/// The whole answer to one POST.
class Exchange {
 public:
  Exchange(Handler& handler, const HttpEvent& event, Context& context, Responder& responder)
      : handler_(handler),
        context_(context),
        responder_(responder),
        accept_(event.header("accept")),
        limit_(event.reply_limit()) {}

  HttpReply answer(Endpoint endpoint, Payload& payload) {
    if (endpoint == Endpoint::explanations) return explanation(payload);
    const bool scores = payload.action() == Action::predict || payload.action() == Action::batch;
    if (handler_.spec().table && scores) {
      const auto type = negotiate(accept_, {json, csv, json_lines});
      if (type.format == csv || payload.action() == Action::batch) return rows(payload, type);
    }
    if (payload.action() == Action::predict) return prediction(endpoint, payload.request());
    const auto type =
        payload.has_records() ? negotiate(accept_, {json, json_lines}) : negotiate(accept_, {json});
    return {.content_type = type.media_type,
            .body = type.format == json ? answer_payload(handler_, payload, context_, limit_)
                                        : answer_records(handler_, payload, context_, limit_)};
  }

 private:
  using enum ReplyFormat;

  HttpReply rows(Payload& payload, const ReplyType& type) {
    const bool is_own = handler_.spec().hooks.has_preprocess && payload.action() == Action::predict;
    if (!payload.has_records() && !is_own) check_options(handler_.spec(), payload.request());
    const TableRows rows =
        timed(context_.preprocess, [&] { return payload.take_rows(*handler_.spec().table); });
    const auto* error = rows.empty() ? nullptr : std::get_if<Error>(&rows.front().values);
    if (error != nullptr && payload.action() == Action::predict) throw *error;
    const TableForm form = type.format == csv    ? TableForm::csv
                           : type.format == json ? TableForm::json
                                                 : TableForm::json_lines;
    return {.content_type = type.format == csv ? "text/csv; charset=utf-8" : type.media_type,
            .body = answer_rows(handler_, rows, form, context_, limit_)};
  }

  HttpReply explanation(Payload& payload) {
    if (payload.has_records()) {
      throw invalid_input("An explanation takes one request, not a batch.");
    }
    negotiate(accept_, {json});
    return {.body = torchserve_explanation(explain(handler_, payload.request(), context_), limit_)};
  }

  HttpReply in_pieces(const Request& request) {
    PieceListener listener(context_, [&](std::string_view piece) {
      responder_.send_event(R"({"piece":)" + json_string(piece) + '}');
    });
    const Reply reply = predict(handler_, request, context_);
    if (!handler_.spec().hooks.has_postprocess || has_text(reply)) listener.end_text(reply);
    responder_.send_event(R"({"reply":)" + to_json(reply, limit_) + '}');
    return responder_.end_events();
  }

  /// Of the fields that `postprocess` makes, the first may be a mere id.
  [[nodiscard]] ReplyField one_field_of(Reply reply) const {
    const Spec& spec = handler_.spec();
    const auto is_new = [&](const ReplyField& field) {
      return std::ranges::count(spec.outputs, field.name, &Output::name) == 0;
    };
    if (spec.hooks.has_postprocess && reply.size() > 1 && std::ranges::any_of(reply, is_new)) {
      return as_one_record(std::move(reply), limit_);
    }
    return as_one_field(std::move(reply));
  }

  HttpReply prediction(Endpoint endpoint, const Request& request) {
    context_.for_torchserve = endpoint == Endpoint::predictions;
    const auto as_png = routes_of(handler_).png;
    const auto as_jpeg = routes_of(handler_).jpeg;
    const auto type = as_jpeg != nullptr  ? negotiate(accept_, {json, png, jpeg, json_lines})
                      : as_png != nullptr ? negotiate(accept_, {json, png, json_lines})
                      : routes_of(handler_).streams
                          ? negotiate(accept_, {json, csv, npy, json_lines, events})
                          : negotiate(accept_, {json, csv, npy, json_lines});
    if (type.format == events) return in_pieces(request);
    if (type.format == png) context_.for_torchserve = false;
    context_.for_jpeg = type.format == jpeg;
    const auto& outputs = handler_.spec().outputs;
    const bool is_label_map = endpoint == Endpoint::predictions && outputs.size() == 1 &&
                              outputs.front().form == Form::classes;
    if (is_label_map || (type.format != json && type.format != json_lines)) {
      context_.long_texts = LongTexts::refused;
    }
    Reply reply = predict(handler_, request, context_);
    const StageTimer timer(context_.postprocess);
    if (type.format == csv) {
      return {.content_type = "text/csv; charset=utf-8",
              .body = to_csv(one_field_of(std::move(reply)), limit_)};
    }
    if (type.format == png || type.format == jpeg) {
      const auto as_file = type.format == png ? as_png : as_jpeg;
      return {.content_type = type.media_type, .body = as_file(reply), .binary = true};
    }
    if (type.format == npy) {
      return {.content_type = type.media_type,
              .body = to_npy(one_field_of(std::move(reply)), limit_),
              .binary = true};
    }
    auto body = endpoint == Endpoint::predictions ? torchserve_prediction(handler_, reply, limit_)
                                                  : to_json(reply, limit_);
    if (type.format == json_lines) body += '\n';
    return {.content_type = type.media_type, .body = std::move(body)};
  }

  Handler& handler_;
  Context& context_;
  Responder& responder_;
  std::string accept_;
  std::size_t limit_;
};

HttpReply post(Handler& handler, const HttpEvent& event, HttpRoute& route, Context& context,
               Responder& responder) {
  const auto coding = lower_case(event.header("content-encoding"));
  if (coding == "gzip" || coding == "deflate" || coding == "br" || coding == "zstd") {
    throw Error(ErrorKind::unsupported_media_type, "The body is compressed. Send it unpacked.");
  }
  for (const auto name : event.query_names()) {
    if (!is_option(handler.spec(), name)) continue;
    throw invalid_input("The query string has the option " + json_string(name) +
                        ", which is read only from a JSON body.");
  }
  context.reply_bytes = event.reply_limit();
  if (auto reply = answer_peer(handler, event, route, context, responder)) return std::move(*reply);

  const auto type = event.header("content-type");
  std::string body;
  std::string field;
  std::optional<Payload> payload;
  {
    const StageTimer timer(context.preprocess);
    const auto content = unwrap_form(handler.spec(), {event.body(body), type}, field);
    payload.emplace(handler.spec(), content.bytes, content.type);
  }
  return Exchange(handler, event, context, responder).answer(route.endpoint, *payload);
}

/// The reply of a route that loads no model.
std::optional<HttpReply> about_the_function(const Models& models, const HttpRoute& route) {
  switch (route.endpoint) {
    case Endpoint::ping:
      return {{.body = R"({"status":"Healthy"})"}};
    case Endpoint::tei_health:
      return {{.content_type = "text/plain"}};
    case Endpoint::kserve_ready:
      return {{.body = kserve::ready(models, route.model)}};
    case Endpoint::kserve_server:
      return {{.body = R"({"name":"torchcdk","version":"2","extensions":[]})"}};
    case Endpoint::kserve_models:
      return {{.body = kserve::listing(models)}};
    default:
      return std::nullopt;
  }
}

HttpReply respond(Models& models, const HttpEvent& event, std::optional<HttpRoute>& route,
                  Context& context, Responder& responder) {
  const bool is_health_check =
      route && event.method() == "GET" &&
      (route->endpoint == Endpoint::ping || route->endpoint == Endpoint::tei_health ||
       route->endpoint == Endpoint::kserve_ready);
  check_key(event, is_health_check);
  if (!route) throw no_such_route();
  if ((event.posts() ? "POST" : event.method()) != route->method) {
    const std::string allowed(route->method);
    auto response = error_response(
        {ErrorKind::method_not_allowed, "This path takes only " + allowed + "."}, route->dialect);
    response.headers.emplace_back("Allow", allowed);
    return response;
  }
  if (auto reply = about_the_function(models, *route)) return std::move(*reply);

  Handler* handler = choose_model(models, event, *route, context);
  if (handler == nullptr) return {.body = describe(models, context)};
  switch (route->endpoint) {
    case Endpoint::models:
      return {.body = torchserve_model(*handler, route->model)};
    case Endpoint::tei_info:
      return {.body = tei::info(*handler)};
    case Endpoint::kserve_metadata:
      return {.body = kserve::metadata(*handler, route->model)};
    default:
      return post(*handler, event, *route, context, responder);
  }
}

std::string server_timing(const Context& context, Milliseconds total) {
  return std::format(
      "preprocess;dur={:.3f}, inference;dur={:.3f}, postprocess;dur={:.3f}, total;dur={:.3f}",
      context.preprocess.count(), context.inference.count(), context.postprocess.count(),
      total.count());
}

}  // namespace

bool is_http_event(Json event) {
  const auto context = member(event, "requestContext");
  return context && context->is_object() &&
         (member(*context, "http") || member(*context, "elb") || member(event, "httpMethod"));
}

std::string answer_http(Models& models, Json event, Context& context,
                        const ResponseStream& stream) {
  // The time so far went into parsing the event.
  const auto start = std::chrono::steady_clock::now() - context.preprocess;
  const HttpEvent http(event);
  Responder responder(http, stream);
  const auto finish = [&](HttpReply response) {
    const auto total = std::chrono::steady_clock::now() - start;
    if (response.status == 200 && context.cut_texts > 0) {
      response.headers.emplace_back("X-Truncated", std::to_string(context.cut_texts));
    }
    response.headers.emplace_back("Server-Timing", server_timing(context, total));
    return responder.finish(std::move(response));
  };
  auto route = find_route(http);
  try {
    return finish(respond(models, http, route, context, responder));
  } catch (...) {
    const Dialect* dialect = route ? route->dialect : &own_dialect;
    if (!responder.has_begun()) return finish(error_response(current_error(), dialect));
    responder.send_event(dialect->error_reply(current_error()).body);
    throw;
  }
}

}  // namespace torchcdk
