#include "events/stored/routes.h"

#include <algorithm>
#include <format>

#include "events/stored/fields.h"

namespace torchcdk {
namespace {

Error unrouted(std::string_view source, std::string_view construct) {
  return {ErrorKind::storage_error,
          std::format("TORCHCDK_ROUTES names no place for the results of {}. Connect it with {}.",
                      source, construct)};
}

}  // namespace

Routes::Routes(std::string_view json) try {
  const JsonDocument document(json);
  for (const Json entry : document.root().get_array()) {
    StoredRoute route{.queue = std::string(string_member(entry, "queue").value_or("")),
                      .attempts = count_field(entry, "attempts"),
                      .results = location_field(entry, "results"),
                      .model = std::string(string_member(entry, "model").value_or(""))};
    if (member(entry, "source")) route.source = location_field(entry, "source");
    routes_.push_back(std::move(route));
  }
} catch (const std::exception&) {
  throw Error(ErrorKind::storage_error,
              R"(TORCHCDK_ROUTES must be a JSON list of {"queue", "source", "results"}.)");
}

const StoredRoute& Routes::of_queue(std::string_view arn) const {
  const auto found = std::ranges::find(routes_, arn, &StoredRoute::queue);
  if (found == routes_.end()) throw unrouted(arn, "QueueInference");
  return *found;
}

const StoredRoute& Routes::of_object(const Location& object) const {
  const auto found = std::ranges::find_if(routes_, [&](const StoredRoute& route) {
    return route.source && route.source->holds(object);
  });
  if (found == routes_.end()) throw unrouted(object.uri(), "BucketInference");
  return *found;
}

bool Routes::is_result(const Location& object) const {
  return std::ranges::any_of(routes_,
                             [&](const StoredRoute& route) { return route.results.holds(object); });
}

}  // namespace torchcdk
