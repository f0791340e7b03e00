#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor.h"

// Reads the outputs of each family of detectors. All take floats, keep the scores of `threshold`
// or more, and give the best first. They throw `model_error` for a wrong shape or NaN.
namespace torchcdk::boxes {

struct Detection {
  std::int64_t index = 0;
  float score = 0;
  std::array<float, 4> box{};  ///< left, top, right and bottom
};
using Detections = std::vector<Detection>;

/// torchvision's: corners [N, 4], with N classes and N scores.
Detections listed(const Tensor& corners, const Tensor& classes, const Tensor& scores,
                  float threshold);

/// A YOLO that has chosen its own: [1, N, 6] of corners, score and class.
Detections in_rows(const Tensor& rows, float threshold);

/// DETR's: logits [1, N, classes], and centres and sizes [1, N, 4] as shares of the input. Under a
/// softmax the last class is "no object"; under a sigmoid a box may have several classes.
Detections of_queries(const Tensor& logits, const Tensor& centres, bool sigmoid, float threshold);

/// Every anchor of a YOLO: [1, 4 + classes, N], or with an objectness [1, N, 5 + classes].
Detections of_anchors(const Tensor& anchors, std::int64_t classes, bool has_objectness,
                      float threshold);

/// Non-maximum suppression: drops a box that overlaps a better one of its class by over `iou`.
Detections apart(std::span<const Detection> best_first, float iou, std::size_t most);

}  // namespace torchcdk::boxes
