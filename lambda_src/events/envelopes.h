#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/json.h"

// Events of the services that only carry a request, and of those that are not served.
namespace torchcdk {

/// The first of the event's `Records`, which tells their source.
std::optional<Json> first_of_records(Json event);

/// An SNS notification's `Message`, as Lambda or a queue gets it, or EventBridge's `detail`.
std::optional<std::string> enclosed_request(Json event);
/// The same for a queue's message, which need not be JSON.
std::optional<std::string> enclosed_request(std::string_view body);

/// Throws `invalid_input`, naming the service, for a stream's event or the like.
void refuse_unsupported_source(Json event);

}  // namespace torchcdk
