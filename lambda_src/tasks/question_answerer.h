#pragma once

#include "tasks/task.h"

namespace torchcdk {

/// `{"question", "context"}` gives `answer`, `score`, `start` and `end`.
TaskFunction question_answerer_task();

}  // namespace torchcdk
