#include "tasks/image_segmenter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/base64.h"
#include "core/stoppable.h"
#include "inputs/image/png_writer.h"
#include "tasks/photos.h"

namespace torchcdk {
namespace {

using photos::Between;

/// A model's scores, as [height, width, classes]. With one score, class 0 has a constant one.
class ScoreMap {
 public:
  ScoreMap(const Tensor& planes, bool are_probabilities)
      : height_(planes.shape()[2]),
        width_(planes.shape()[3]),
        classes_(std::max<std::int64_t>(planes.shape()[1], 2)),
        are_probabilities_(are_probabilities),
        scores_(height_ * width_ * classes_),
        best_(height_ * width_) {
    const auto given = planes.values<float>();
    if (!std::ranges::all_of(given, [](float score) { return std::isfinite(score); })) {
      throw model_error("The model gave NaN or infinite scores.");
    }
    const std::int64_t count = std::ssize(best_);
    for (std::int64_t at = 0; at < count; ++at) {
      const auto own = std::span(scores_).subspan(at * classes_, classes_);
      keep_to_deadline(own.size());
      own.front() = are_probabilities ? 1 - given[at] : 0;
      const auto rest = own.last(planes.shape()[1]);
      for (std::size_t n = 0; n < rest.size(); ++n) rest[n] = given[n * count + at];
      best_[at] = static_cast<std::uint16_t>(std::ranges::max_element(own) - own.begin());
    }
  }

  [[nodiscard]] ImageSize size() const { return {height_, width_}; }
  [[nodiscard]] std::int64_t classes() const { return classes_; }

  /// Where one class wins at all four corners, it wins between them.
  [[nodiscard]] std::uint16_t best_between(Between y, Between x) const {
    const std::array at{y.before * width_ + x.before, y.before * width_ + x.after,
                        y.after * width_ + x.before, y.after * width_ + x.after};
    std::uint16_t best = best_[at[0]];
    if (best == best_[at[1]] && best == best_[at[2]] && best == best_[at[3]]) return best;
    keep_to_deadline(classes_);
    float highest = -INFINITY;
    for (std::int64_t n = 0; n < classes_; ++n) {
      const auto along = [&](std::int64_t left, std::int64_t right) {
        return (1 - x.weight) * scores_[left * classes_ + n] +
               x.weight * scores_[right * classes_ + n];
      };
      const float score = (1 - y.weight) * along(at[0], at[1]) + y.weight * along(at[2], at[3]);
      if (score <= highest) continue;
      highest = score;
      best = static_cast<std::uint16_t>(n);
    }
    return best;
  }

  /// [height, width, 2]. A large map's probabilities keep three digits, so that it fits a reply.
  [[nodiscard]] Tensor classes_and_probabilities() const {
    const bool is_large = best_.size() > 250'000;
    Tensor pairs(DType::f32, {height_, width_, 2});
    for (std::size_t at = 0; at < best_.size(); ++at) {
      const auto own = std::span(scores_).subspan(at * classes_, classes_);
      keep_to_deadline(own.size());
      float total = 0;
      for (const float score : own) total += std::exp(score - own[best_[at]]);
      const float probability = are_probabilities_ ? own[best_[at]] : 1 / total;
      pairs.values<float>()[2 * at] = best_[at];
      pairs.values<float>()[2 * at + 1] =
          is_large ? std::round(probability * 1000) / 1000 : probability;
    }
    return pairs;
  }

 private:
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t classes_;
  bool are_probabilities_;
  std::vector<float> scores_;
  std::vector<std::uint16_t> best_;
};

ReplyRecords shares_of(const TaskService& service, const std::vector<std::int64_t>& counts) {
  std::vector<std::int64_t> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::int64_t n) { return counts[n]; });
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  ReplyRecords records;
  for (const std::int64_t index : order) {
    if (counts[index] == 0) break;
    records.push_back(photos::class_record(service, index));
    const double share = static_cast<double>(counts[index]) / total;
    records.back().push_back(number_field("share", static_cast<float>(share)));
  }
  return records;
}

Reply mask_of(const TaskService& service, const ScoreMap& map, const Placement& at) {
  const photos::Grid grid = photos::grid_over(map.size(), at);
  const bool is_wide = map.classes() > 256;
  std::vector<std::int64_t> counts(map.classes());
  const auto fill = [&](std::int64_t y, std::span<std::uint8_t> row) {
    auto out = row.begin();
    for (const Between& column : grid.columns) {
      const std::uint16_t best = map.best_between(grid.rows[y], column);
      ++counts[best];
      if (is_wide) *out++ = static_cast<std::uint8_t>(best >> 8U);
      *out++ = static_cast<std::uint8_t>(best);
    }
  };
  std::string png;
  image::write_png({at.photo, 1, fill}, is_wide ? 16 : 8, [&](auto bytes) { png += bytes; });
  return {{"mask", encode_base64(png)}, {"classes", shares_of(service, counts)}};
}

}  // namespace

TaskFunction image_segmenter_task() {
  return [](const TaskService& service, const Request& request) {
    const photos::Photo photo = photos::read(service, request);
    const auto finish = [service, at = photo.placement](std::span<const ModelOutputs> rows) {
      const Tensor planes = photos::output(service, rows.front(), "scores");
      const Shape& shape = planes.shape();
      if (shape.size() != 4 || shape[0] != 1 || shape[1] > UINT16_MAX || planes.size() == 0) {
        throw model_error("The model gave the shape " + to_string(shape) +
                          "; a segmenter needs [1, classes, height, width].");
      }
      const ScoreMap map(planes, service.finding("activation") == "none");
      if (!service.for_torchserve) return mask_of(service, map, at);
      return Reply{{"positions", map.classes_and_probabilities(), Form::nested}};
    };
    return PreparedRequest{{photo.inputs}, finish};
  };
}

}  // namespace torchcdk
