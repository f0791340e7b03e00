#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/error.h"
#include "events/http/task_routes.h"

namespace torchcdk {

enum class Endpoint : std::uint8_t {
  invocations,
  ping,
  predictions,
  explanations,
  models,
  task,  ///< a peer's route that some task serves
  tei_info,
  tei_health,
  kserve_predict,
  kserve_explain,
  kserve_infer,
  kserve_ready,
  kserve_server,
  kserve_models,
  kserve_metadata,
};

inline constexpr Dialect own_dialect{[](const Error& error) {
                                       return HttpReply{.status = error.http_status(),
                                                        .body = error.to_json()};
                                     },
                                     LongTexts::marked};

struct HttpRoute {
  Endpoint endpoint;
  std::string_view method;
  std::string_view model;  ///< the NAME of TorchServe's, KServe's and SageMaker's paths
  const Dialect* dialect = &own_dialect;
  const PeerRoute* peer = nullptr;  ///< of some task, which need not be the function's
};

std::optional<HttpRoute> find_route(const HttpEvent& event);

/// The `not_found` error, which lists the routes.
Error no_such_route();

}  // namespace torchcdk
