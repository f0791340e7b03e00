#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "events/stored/answers.h"
#include "events/stored/routes.h"

namespace torchcdk {

// Reads S3's event notifications.

/// Whether this is the message that S3 sends when a notification is set up.
bool is_s3_test_event(Json event);

/// Stores a result for each new object that these S3 events, as JSON texts, tell of. A bad
/// object's result is its error. With no `route`, each object's is found from its location.
Failures answer_notifications(const Errand& work, std::span<const std::string_view> events,
                              const Routes& routes, const StoredRoute* route);

/// Where the results of one such event belong. Nowhere, if it cannot be read.
std::vector<Location> results_of_notification(std::string_view event, const Routes& routes,
                                              const StoredRoute& route);

}  // namespace torchcdk
