#include "events/http/routes.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/ascii.h"
#include "events/http/kserve.h"
#include "events/http/tei.h"

namespace torchcdk {
namespace {

using PathRoute = std::pair<std::string_view, HttpRoute>;
constexpr auto descriptions = std::to_array<PathRoute>({
    {"info", {Endpoint::tei_info, "GET", "", &tei::dialect}},
    {"health", {Endpoint::tei_health, "GET", "", &tei::dialect}},
    {"v1/models", {Endpoint::kserve_models, "GET", "", &kserve::dialect}},
    {"v2", {Endpoint::kserve_server, "GET", "", &kserve::dialect}},
    {"v2/health/live", {Endpoint::kserve_ready, "GET", "", &kserve::dialect}},
    {"v2/health/ready", {Endpoint::kserve_ready, "GET", "", &kserve::dialect}},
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
  take_until(path, '/');  // TorchServe's optional version
  if (model.empty() || !path.empty()) return std::nullopt;
  if (collection == "predictions") return HttpRoute{Endpoint::predictions, "POST", model};
  if (collection == "explanations") return HttpRoute{Endpoint::explanations, "POST", model};
  if (collection == "models") return HttpRoute{Endpoint::models, "GET", model};
  return std::nullopt;
}

std::optional<HttpRoute> kserve_route(std::string_view path) {
  const auto version = take_until(path, '/');
  if (take_until(path, '/') != "models") return std::nullopt;
  const auto model = take_until(path, version == "v1" ? ':' : '/');
  const auto route = [&](Endpoint endpoint, std::string_view method) {
    return HttpRoute{endpoint, method, model, &kserve::dialect};
  };
  if (model.empty() || model.find('/') != std::string_view::npos) return std::nullopt;
  if (version == "v1" && path.empty()) return route(Endpoint::kserve_ready, "GET");
  if (version == "v1" && path == "predict") return route(Endpoint::kserve_predict, "POST");
  if (version == "v1" && path == "explain") return route(Endpoint::kserve_explain, "POST");
  if (version != "v2") return std::nullopt;
  if (path.starts_with("versions/")) {
    take_until(path, '/');
    take_until(path, '/');
  }
  if (path.empty()) return route(Endpoint::kserve_metadata, "GET");
  if (path == "ready") return route(Endpoint::kserve_ready, "GET");
  if (path == "infer") return route(Endpoint::kserve_infer, "POST");
  return std::nullopt;
}

std::optional<HttpRoute> listed_route(const std::vector<std::string_view>& paths) {
  // Our own routes come first, so that an API whose base path is /predict still has its root.
  for (const auto path : paths) {
    if (const auto route = route_of(without_slashes(path))) return route;
  }
  for (const auto path : paths) {
    for (const auto& [name, route] : descriptions) {
      if (name == without_slashes(path)) return route;
    }
    for (const TaskRoutes& task : all_task_routes()) {
      if (const PeerRoute* peer = task.find(without_slashes(path))) {
        return HttpRoute{Endpoint::task, "POST", "", peer->dialect, peer};
      }
    }
    if (const auto route = kserve_route(without_slashes(path))) return route;
  }
  return std::nullopt;
}

/// SageMaker's clients call /endpoints/NAME/invocations. Any other route may follow the name too,
/// which gives each of several models a base URL of its own.
std::optional<HttpRoute> endpoint_route(const std::vector<std::string_view>& paths) {
  for (auto path : paths) {
    path = without_slashes(path);
    if (take_until(path, '/') != "endpoints") continue;
    const auto name = take_until(path, '/');
    auto route = name.empty() ? std::nullopt : listed_route({path});
    if (route && route->model.empty()) route->model = name;
    if (route) return route;
  }
  return std::nullopt;
}

/// Given an address that ends in a slash, `curl -T` adds the file's name.
bool names_a_file(std::string_view path) {
  path = without_slashes(path);
  return path.find('/') == std::string_view::npos && path.find('.') != std::string_view::npos;
}

}  // namespace

std::optional<HttpRoute> find_route(const HttpEvent& event) {
  constexpr HttpRoute root{Endpoint::invocations, "POST"};
  const auto paths = event.paths();
  auto route = endpoint_route(paths);
  if (!route) route = listed_route(paths);
  if (!route) {
    const bool is_upload = event.method() == "PUT" && std::ranges::any_of(paths, names_a_file);
    return event.was_matched_by_name() || is_upload ? std::optional(root) : std::nullopt;
  }
  // A load balancer asks for / unless it is told of /ping.
  if (event.method() == "GET" && route->endpoint == Endpoint::invocations &&
      event.header("user-agent").starts_with("ELB-HealthChecker/")) {
    return HttpRoute{Endpoint::ping, "GET"};
  }
  // An API's own POST /v2 or /v1/models/churn only looks like the path of a description.
  const bool is_lookalike =
      route->endpoint != Endpoint::ping && route->method == "GET" && event.posts();
  return is_lookalike && event.was_matched_by_name() ? root : route;
}

Error no_such_route() {
  return {ErrorKind::not_found,
          "No such path. There are POST /, /invocations, /predictions/NAME and "
          "/explanations/NAME, and GET /ping and /models/NAME. Some tasks also have POST " +
              listed_paths(all_task_routes()) +
              ", and GET /info and /health. KServe's routes are under /v1/models and /v2."};
}

}  // namespace torchcdk
