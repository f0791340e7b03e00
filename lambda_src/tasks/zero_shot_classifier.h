#pragma once

#include "tasks/candidates.h"

namespace torchcdk {

struct ZeroShotClassifierOptions {
  candidates::Defaults defaults;
  bool multi_label = false;

  static ZeroShotClassifierOptions from(const Setting& planned) {
    return {candidates::Defaults::from(planned), planned["multi_label"].flag()};
  }
};

/// `{"data", "labels"}` gives `classes`. Its options are `hypothesis_template`, `multi_label`,
/// `top_k` and a prompt.
TaskFunction zero_shot_classifier_task(const ZeroShotClassifierOptions& options);

}  // namespace torchcdk
