#include "events/http/routes.h"

#include <array>
#include <utility>

#include "core/ascii.h"

namespace torchcdk {
namespace {

using PathRoute = std::pair<std::string_view, HttpRoute>;
constexpr auto peer_routes = std::to_array<PathRoute>({
    {"v1/embeddings", {Endpoint::openai_embeddings, "POST", "", Dialect::openai}},
    {"v1/rerank", {Endpoint::cohere_v1_rerank, "POST", "", Dialect::cohere}},
    {"v2/rerank", {Endpoint::cohere_v2_rerank, "POST", "", Dialect::cohere}},
    {"embed", {Endpoint::tei_embed, "POST", "", Dialect::tei}},
    {"rerank", {Endpoint::tei_rerank, "POST", "", Dialect::tei}},
    {"predict", {Endpoint::tei_predict, "POST", "", Dialect::tei}},
    {"info", {Endpoint::tei_info, "GET", "", Dialect::tei}},
    {"health", {Endpoint::tei_health, "GET", "", Dialect::tei}},
    {"pipeline", {Endpoint::pipeline, "POST", "", Dialect::tei}},
});

std::string_view without_slashes(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

std::optional<HttpRoute> route_of(std::string_view path) {
  if (path.empty() || path == "invocations") return HttpRoute{Endpoint::invocations, "POST"};
  if (path == "ping") return HttpRoute{Endpoint::ping, "GET"};

  const auto collection = take_until(path, '/');
  const auto model = take_until(path, '/');
  // The path that SageMaker's runtime clients call.
  if (collection == "endpoints" && path == "invocations") return route_of(path);
  take_until(path, '/');  // TorchServe's optional version
  if (model.empty() || !path.empty()) return std::nullopt;
  if (collection == "predictions") return HttpRoute{Endpoint::predictions, "POST", model};
  if (collection == "explanations") return HttpRoute{Endpoint::explanations, "POST", model};
  if (collection == "models") return HttpRoute{Endpoint::models, "GET", model};
  return std::nullopt;
}

}  // namespace

std::optional<HttpRoute> find_route(std::span<const std::string_view> paths) {
  // Our own routes come first, so that an API whose base path is /predict still has its root.
  for (const auto path : paths) {
    if (const auto route = route_of(without_slashes(path))) return route;
  }
  for (const auto path : paths) {
    for (const auto& [name, route] : peer_routes) {
      if (name == without_slashes(path)) return route;
    }
  }
  return std::nullopt;
}

Error no_such_route() {
  return {ErrorKind::not_found,
          "No such path. There are POST /, /invocations, /predictions/NAME and "
          "/explanations/NAME, and GET /ping and /models/NAME. For text models there are also POST "
          "/v1/embeddings, /embed, /predict, /pipeline, /rerank, /v1/rerank and /v2/rerank, and "
          "GET /info and /health."};
}

}  // namespace torchcdk
