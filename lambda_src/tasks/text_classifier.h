#pragma once

#include "tasks/task.h"

namespace torchcdk {

/// `{"data", "pair"}` gives `classes`. Its options are `top_k`, `raw_scores` and a prompt.
TaskFunction text_classifier_task();

}  // namespace torchcdk
