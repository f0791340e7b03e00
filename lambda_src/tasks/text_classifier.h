#pragma once

#include "tasks/task.h"

namespace torchcdk {

/// `{"data", "pair"}` gives `classes`. `parameters` may hold `top_k`, `raw_scores` and `prompt`.
TaskFunction text_classifier_task();

}  // namespace torchcdk
