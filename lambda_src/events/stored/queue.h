#pragma once

#include <string>

#include "core/json.h"
#include "events/stored/routes.h"
#include "events/stored/work.h"

namespace torchcdk {

/// Answers an SQS event with `{"batchItemFailures": [...]}`, which lists each message whose
/// result is not stored. The cause of each is logged.
std::string answer_queue(const Errand& work, Json event, const Routes& routes);

}  // namespace torchcdk
