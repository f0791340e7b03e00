#pragma once

#include <string>

#include "core/context.h"
#include "core/json.h"
#include "events/http/responder.h"
#include "handler/models.h"

namespace torchcdk {

/// Whether a function URL, API Gateway or a load balancer sent this event.
bool is_http_event(Json event);

/// The reply in the shape that the event's sender wants. An error becomes a status and a JSON
/// body, since a function error would reach the client as a bare 5xx.
/// With a `stream`, a function URL's reply goes there, but for its last bytes, which are returned.
/// Only an error in mid-stream is thrown, after an event has told the client of it.
std::string answer_http(Models& models, Json event, Context& context,
                        const ResponseStream& stream = {});

}  // namespace torchcdk
