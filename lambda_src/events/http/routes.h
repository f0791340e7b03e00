#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/error.h"
#include "events/http/event.h"

namespace torchcdk {

enum class Endpoint : std::uint8_t {
  invocations,
  ping,
  predictions,
  explanations,
  models,
  openai_embeddings,
  cohere_v1_rerank,
  cohere_v2_rerank,
  tei_embed,
  tei_rerank,
  tei_predict,
  tei_info,
  tei_health,
  pipeline,
  kserve_predict,
  kserve_explain,
  kserve_infer,
  kserve_ready,
  kserve_server,
  kserve_models,
  kserve_metadata,
};

/// Whose shape an error takes. `tei` is text-embeddings-inference's.
enum class Dialect : std::uint8_t { own, openai, cohere, tei, kserve };

struct HttpRoute {
  Endpoint endpoint;
  std::string_view method;
  std::string_view model;  ///< the NAME of TorchServe's and KServe's paths
  Dialect dialect = Dialect::own;
};

std::optional<HttpRoute> find_route(const HttpEvent& event);

/// The `not_found` error, which lists the routes.
Error no_such_route();

}  // namespace torchcdk
