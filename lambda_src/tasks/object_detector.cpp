#include "tasks/object_detector.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/stoppable.h"
#include "core/tensor.h"
#include "tasks/photos.h"

namespace torchcdk {
namespace {

// Reads the outputs of each family of detectors. All take floats, keep the scores of `threshold`
// or more, and give the best first. They throw `model_error` for a wrong shape or NaN.

struct Detection {
  std::int64_t index = 0;
  float score = 0;
  std::array<float, 4> box{};  ///< left, top, right and bottom
};
using Detections = std::vector<Detection>;

using Box = std::array<float, 4>;

void require_shape(bool fits, const Tensor& tensor) {
  if (fits) return;
  throw model_error("The model gave the shape " + to_string(tensor.shape()) +
                    ", unlike the detections that it gave at build.");
}

bool is_table(const Tensor& tensor) { return tensor.shape().size() == 3 && tensor.shape()[0] == 1; }

Box corners_of(Box centred) {
  const auto [x, y, width, height] = centred;
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

Box box_at(const float* first, std::int64_t step = 1) {
  return {first[0], first[step], first[2 * step], first[3 * step]};
}

class Collector {
 public:
  explicit Collector(float threshold) : threshold_(threshold) {}

  void add(std::int64_t index, float score, Box box) {
    if (score < threshold_) return;
    if (!std::isfinite(score + box[0] + box[1] + box[2] + box[3])) {
      throw model_error("The model gave NaN or infinite scores or boxes.");
    }
    found_.push_back({index, score, box});
  }

  Detections best(std::size_t most = SIZE_MAX) && {
    std::ranges::stable_sort(found_, std::greater{}, &Detection::score);
    found_.resize(std::min(found_.size(), most));
    return std::move(found_);
  }

 private:
  float threshold_;
  Detections found_;
};

float overlap_of(const Box& a, const Box& b) {
  const float width = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0F);
  const float height = std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0F);
  const float both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
  return width * height / (both - width * height);
}

/// torchvision's: corners [N, 4], with N classes and N scores.
Detections listed(const Tensor& corners, const Tensor& classes, const Tensor& scores,
                  float threshold) {
  require_shape(corners.size() == 4 * scores.size() && classes.size() == scores.size(), corners);
  const Tensor indexes = classes.to(DType::i64);
  Collector found(threshold);
  for (std::size_t n = 0; n < scores.size(); ++n) {
    found.add(indexes.values<std::int64_t>()[n], scores.values<float>()[n],
              box_at(&corners.values<float>()[4 * n]));
  }
  return std::move(found).best();
}

/// A YOLO that has chosen its own: [1, N, 6] of corners, score and class.
Detections in_rows(const Tensor& rows, float threshold) {
  require_shape(is_table(rows) && rows.shape()[2] >= 6, rows);
  const Tensor whole = rows.to(DType::i64);
  Collector found(threshold);
  for (std::size_t at = 0; at < rows.size(); at += rows.shape()[2]) {
    const float* row = &rows.values<float>()[at];
    // An export with its own suppression fills its list up with zeros.
    if (row[4] != 0) found.add(whole.values<std::int64_t>()[at + 5], row[4], box_at(row));
  }
  return std::move(found).best();
}

/// DETR's: logits [1, N, classes], and centres and sizes [1, N, 4] as shares of the input. Under a
/// softmax the last class is "no object"; under a sigmoid a box may have several classes.
Detections of_queries(const Tensor& logits, const Tensor& centres, bool sigmoid, float threshold) {
  require_shape(is_table(logits) && logits.shape()[2] > (sigmoid ? 0 : 1) &&
                    centres.shape() == Shape{1, logits.shape()[1], 4},
                logits);
  const std::int64_t queries = logits.shape()[1];
  const std::int64_t classes = logits.shape()[2];
  Collector found(threshold);
  for (std::int64_t query = 0; query < queries; ++query) {
    const auto row = logits.values<float>().subspan(query * classes, classes);
    keep_to_deadline(row.size());
    const Box box = corners_of(box_at(&centres.values<float>()[4 * query]));
    if (sigmoid) {
      for (std::int64_t n = 0; n < classes; ++n) found.add(n, 1 / (1 + std::exp(-row[n])), box);
      continue;
    }
    const auto best = std::max_element(row.begin(), row.end() - 1);
    double total = 0;
    for (const float logit : row) total += std::exp(static_cast<double>(logit) - *best);
    found.add(best - row.begin(), static_cast<float>(1 / total), box);
  }
  return std::move(found).best(queries);
}

/// Every anchor of a YOLO: [1, 4 + classes, N], or with an objectness [1, N, 5 + classes].
Detections of_anchors(const Tensor& anchors, std::int64_t classes, bool has_objectness,
                      float threshold) {
  constexpr std::size_t most_candidates = 30'000;
  const Shape& shape = anchors.shape();
  const std::int64_t first_class = has_objectness ? 5 : 4;
  require_shape(is_table(anchors) && shape[has_objectness ? 2 : 1] >= first_class + classes,
                anchors);
  const std::int64_t step = has_objectness ? 1 : shape[2];
  Collector found(threshold);
  for (std::int64_t n = 0; n < shape[has_objectness ? 1 : 2]; ++n) {
    const float* anchor = &anchors.values<float>()[has_objectness ? n * shape[2] : n];
    const float* scores = anchor + first_class * step;
    keep_to_deadline(classes);
    std::int64_t best = 0;
    for (std::int64_t index = 1; index < classes; ++index) {
      if (scores[index * step] > scores[best * step]) best = index;
    }
    found.add(best, scores[best * step] * (has_objectness ? anchor[4] : 1),
              corners_of(box_at(anchor, step)));
  }
  return std::move(found).best(most_candidates);
}

/// Non-maximum suppression: drops a box that overlaps a better one of its class by over `iou`.
Detections apart(std::span<const Detection> best_first, float iou, std::size_t most) {
  Detections kept;
  for (const Detection& next : best_first) {
    if (kept.size() == most) break;
    keep_to_deadline(kept.size());
    const auto covers = [&](const Detection& better) {
      return better.index == next.index && overlap_of(better.box, next.box) > iou;
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(next);
  }
  return kept;
}

struct Detecting {
  TaskService service;
  ObjectDetectorOptions options;
  Placement placement;

  Reply operator()(std::span<const ModelOutputs> rows) const {
    const std::string& family = service.finding("family");
    ReplyRecords records;
    for (const auto& [index, score, box] : detections(family, rows.front())) {
      Reply& record = records.emplace_back(photos::class_record(service, index));
      record.push_back(number_field("score", score));
      record.push_back({"box", in_photo(box, family)});
    }
    return {{"detections", std::move(records)}};
  }

  [[nodiscard]] Detections detections(const std::string& family,
                                      const ModelOutputs& outputs) const {
    const auto output = [&](const char* role) { return photos::output(service, outputs, role); };
    const auto threshold = static_cast<float>(options.threshold);
    if (family == "torchvision") {
      return listed(output("boxes"), output("labels"), output("scores"), threshold);
    }
    if (family.starts_with("detr")) {
      return of_queries(output("scores"), output("boxes"), family != "detr", threshold);
    }
    if (family == "yolo_final") return in_rows(output("boxes"), threshold);
    const bool is_v5 = family == "yolo_objectness";
    const auto classes = std::stoll(service.finding("classes"));
    return apart(of_anchors(output("boxes"), classes, is_v5, threshold),
                 static_cast<float>(options.iou.value_or(is_v5 ? 0.45 : 0.7)), is_v5 ? 1000 : 300);
  }

  /// DETR's boxes may reach past the photo's edge, as they do in transformers.
  [[nodiscard]] Tensor in_photo(std::array<float, 4> box, const std::string& family) const {
    const bool is_share = family.starts_with("detr");
    Tensor corners(DType::f32, {4});
    for (std::size_t n = 0; n < box.size(); ++n) {
      const auto side = [&](ImageSize size) {
        return static_cast<double>(n % 2 == 0 ? size.width : size.height);
      };
      const double in_input = box.at(n) * (is_share ? side(placement.input) : 1);
      const double place = (in_input - side({placement.top, placement.left})) *
                           side(placement.photo) / side(placement.resized);
      corners.values<float>()[n] =
          static_cast<float>(is_share ? place : std::clamp(place, 0.0, side(placement.photo)));
    }
    return corners;
  }
};

}  // namespace

ObjectDetectorOptions ObjectDetectorOptions::from(const Setting& planned) {
  const auto iou = planned.given("iou");
  return {planned["threshold"].real(), iou ? std::optional(iou->real()) : std::nullopt};
}

TaskFunction object_detector_task(const ObjectDetectorOptions& options) {
  return [options](const TaskService& service, const Request& request) {
    const auto threshold =
        RequestOptions(request, service.inputs).share("threshold").value_or(options.threshold);
    auto [inputs, placement] = photos::read(service, request);
    return PreparedRequest{{std::move(inputs)},
                           Detecting{service, {threshold, options.iou}, placement}};
  };
}

}  // namespace torchcdk
