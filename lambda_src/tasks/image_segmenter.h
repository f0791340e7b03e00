#pragma once

#include "tasks/task.h"

namespace torchcdk {

/// `{"data"}` gives `mask`, a PNG of class indexes in base64, and `classes`, each with `index`,
/// `label` and `share`. For TorchServe's route it gives each position's class and probability.
TaskFunction image_segmenter_task();

}  // namespace torchcdk
