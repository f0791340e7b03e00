// Reads S3's event notifications.
#pragma once

#include <vector>

#include "core/json.h"
#include "events/stored/objects.h"

namespace torchcdk {

/// Whether this is the message that S3 sends when a notification is set up.
bool is_s3_test_event(Json event);

/// The new objects that one S3 event tells of, less folders. Throws `invalid_input`.
std::vector<ListedObject> new_objects(Json event);

}  // namespace torchcdk
