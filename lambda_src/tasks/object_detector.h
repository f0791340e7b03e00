#pragma once

#include <optional>

#include "tasks/task.h"

namespace torchcdk {

struct ObjectDetectorOptions {
  double threshold = 0.5;
  std::optional<double> iou;  ///< for a YOLO's suppression, in place of its family's own

  static ObjectDetectorOptions from(const Setting& planned);
};

/// `{"data"}`, and optionally `threshold`, gives `detections`, each with `index`, `label`, `score`
/// and `box`.
TaskFunction object_detector_task(const ObjectDetectorOptions& options = {});

}  // namespace torchcdk
