#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/error.h"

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
};

/// Whose shape an error takes. `tei` is text-embeddings-inference's.
enum class Dialect : std::uint8_t { own, openai, cohere, tei };

struct HttpRoute {
  Endpoint endpoint;
  std::string_view method;
  std::string_view model;  ///< the NAME of TorchServe's paths
  Dialect dialect = Dialect::own;
};

/// The route of the first path that has one.
std::optional<HttpRoute> find_route(std::span<const std::string_view> paths);

/// The `not_found` error, which lists the routes.
Error no_such_route();

}  // namespace torchcdk
