#include "tasks/object_detector.h"

#include <algorithm>
#include <string>
#include <utility>

#include "outputs/boxes.h"
#include "tasks/photos.h"

namespace torchcdk {
namespace {

struct Detecting {
  TaskService service;
  ObjectDetectorOptions options;
  Placement placement;

  Reply operator()(std::span<const ModelOutputs> rows) const {
    const std::string& family = photos::finding(service, "family");
    ReplyRecords records;
    for (const auto& [index, score, box] : detections(family, rows.front())) {
      Reply& record = records.emplace_back(photos::class_record(service, index));
      record.push_back(number_field("score", score));
      record.push_back({"box", in_photo(box, family)});
    }
    return {{"detections", std::move(records)}};
  }

  [[nodiscard]] boxes::Detections detections(const std::string& family,
                                             const ModelOutputs& outputs) const {
    const auto output = [&](const char* role) { return photos::output(service, outputs, role); };
    const auto threshold = static_cast<float>(options.threshold);
    if (family == "torchvision") {
      return boxes::listed(output("boxes"), output("labels"), output("scores"), threshold);
    }
    if (family.starts_with("detr")) {
      return boxes::of_queries(output("scores"), output("boxes"), family != "detr", threshold);
    }
    if (family == "yolo_final") return boxes::in_rows(output("boxes"), threshold);
    const bool is_v5 = family == "yolo_objectness";
    const auto classes = std::stoll(photos::finding(service, "classes"));
    return boxes::apart(boxes::of_anchors(output("boxes"), classes, is_v5, threshold),
                        static_cast<float>(options.iou.value_or(is_v5 ? 0.45 : 0.7)),
                        is_v5 ? 1000 : 300);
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
