#pragma once

#include "tasks/task.h"

namespace torchcdk {

/// `{"data"}` gives `embedding`.
TaskFunction image_embedder_task();

}  // namespace torchcdk
