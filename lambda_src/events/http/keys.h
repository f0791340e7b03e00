#pragma once

#include "events/http/event.h"

namespace torchcdk {

/// Where TORCHCDK_KEY_HASHES is set, throws `unauthorized` unless AWS authenticated the request, or
/// it bears one of those keys, or is a health check. A malformed variable is an `init_error` for
/// all but the first kind.
void check_key(const HttpEvent& event, bool is_health_check);

/// Where keys are needed, throws `unauthorized` for a web request that is no HttpEvent.
void refuse_unguarded_door(Json event);

}  // namespace torchcdk
