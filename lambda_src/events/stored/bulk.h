#pragma once

#include <string>

#include "core/json.h"
#include "events/stored/work.h"

namespace torchcdk {

/// Whether the event comes from the state machine in torchcdk/constructs/bulk_workflow.py.
bool is_bulk_event(Json event);

/// Takes one step of a bulk job, and gives the `progress` that the next step is to be sent.
/// `plan` cuts a file into batches. `score` answers as much of a batch as time allows.
/// `recover` is told that `score` keeps failing: the first time, it has the rest of the batch
/// scored one input at a time; after that, it stores the failure as the next input's error.
std::string answer_bulk(const Errand& errand, Json event);

}  // namespace torchcdk
