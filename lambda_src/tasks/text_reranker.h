#pragma once

#include "tasks/task.h"

namespace torchcdk {

/// `{"query", "texts", "top_k", "raw_scores"}` gives `ranks`: each `index` and `score`, best first.
TaskFunction text_reranker_task();

}  // namespace torchcdk
