#pragma once

#include "tasks/task.h"

namespace torchcdk {

struct TokenClassifierOptions {
  /// Which of its tokens decide a word's label: simple (each its own), first, average or max.
  std::string aggregation = "simple";

  static TokenClassifierOptions from(const Setting& planned);
};

/// `{"data"}` gives `entities`, each with `label`, `score`, `text`, `start` and `end`.
TaskFunction token_classifier_task(const TokenClassifierOptions& options = {});

}  // namespace torchcdk
