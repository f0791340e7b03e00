#pragma once

#include "tasks/task.h"

namespace torchcdk {

/// `{"data"}` gives `embedding`. `parameters` may hold `normalize` and `prompt`.
TaskFunction text_embedder_task();

}  // namespace torchcdk
