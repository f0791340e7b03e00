#include "outputs/presets.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/stoppable.h"

namespace torchcdk {
namespace {

double sigmoid_of(double logit) { return 1 / (1 + std::exp(-logit)); }

std::vector<double> probabilities_of(std::span<const double> scores, ScoreActivation activation) {
  std::vector<double> values(scores.begin(), scores.end());
  if (activation == ScoreActivation::sigmoid)
    std::ranges::transform(values, values.begin(), sigmoid_of);
  if (activation == ScoreActivation::softmax) {
    const double highest = std::ranges::max(scores);
    for (double& value : values) value = std::exp(value - highest);
    const double total = std::reduce(values.begin(), values.end());
    for (double& value : values) value /= total;
  }
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    throw model_error("The model gave NaN or infinite scores, so its classes cannot be ranked.");
  }
  return values;
}

/// `weights` has one for each token that counts, from the first on.
void pool_row(std::span<const float> states, std::span<const float> weights, std::span<float> unit,
              bool unit_length) {
  std::vector<double> sums(unit.size());
  for (std::size_t token = 0; token < weights.size(); ++token) {
    keep_to_deadline(unit.size());
    const double weight = weights[token];
    if (weight == 0) continue;  // a model may leave NaN in its padding
    std::ranges::transform(sums, states.subspan(token * unit.size(), unit.size()), sums.begin(),
                           [&](double sum, float value) { return sum + weight * value; });
  }
  const double count = std::max(std::reduce(weights.begin(), weights.end(), 0.0), 1.0);
  const double norm = std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0));
  // The floor on the length is that of torch.nn.functional.normalize.
  const double length = unit_length ? std::max(norm, 1e-12 * count) : count;
  std::ranges::transform(sums, unit.begin(),
                         [&](double sum) { return static_cast<float>(sum / length); });
}

}  // namespace

Classes best_classes(const Tensor& scores, std::size_t top_k, std::span<const std::string> labels,
                     std::optional<ScoreActivation> activation) {
  const auto& shape = scores.shape();
  const bool is_row = std::ranges::count(shape, 1) + 1 >= std::ssize(shape) &&
                      (shape.size() < 2 || shape.front() == 1);
  if (!is_row || scores.size() == 0) {
    throw model_error("The model gave the shape " + to_string(shape) +
                      "; a classifier needs one score for each class.");
  }
  constexpr std::size_t work_of_a_row = 64;
  keep_to_deadline(work_of_a_row + scores.size());
  const Tensor wide = scores.to(DType::f64);
  auto ranked = wide.values<double>();  // these tell apart what an activation would round alike
  const bool is_binary = ranked.size() == 1 && labels.size() == 2;
  if (is_binary && activation == ScoreActivation::softmax) activation = ScoreActivation::sigmoid;
  auto probabilities =
      probabilities_of(ranked, activation.value_or(ranked.size() == 1 ? ScoreActivation::sigmoid
                                                                      : ScoreActivation::softmax));
  if (is_binary) {
    probabilities = {1 - probabilities.front(), probabilities.front()};
    ranked = probabilities;
  }

  std::vector<std::size_t> order(ranked.size());
  std::iota(order.begin(), order.end(), 0);
  const auto best = std::span(order).first(std::min(top_k, order.size()));
  std::ranges::partial_sort(order, order.begin() + std::ssize(best), [&](auto a, auto b) {
    return ranked[a] != ranked[b] ? ranked[a] > ranked[b] : a < b;
  });
  Classes classes;
  classes.reserve(best.size());
  for (const std::size_t index : best) {
    classes.push_back({static_cast<std::int64_t>(index),
                       index < labels.size() ? labels[index] : std::to_string(index),
                       static_cast<float>(probabilities[index])});
  }
  return classes;
}

Tensor embedding(const Tensor& states, Pooling pooling, const std::optional<Tensor>& mask,
                 bool unit_length) {
  const auto& shape = states.shape();
  if (shape.size() < 2 || shape.size() > 3 || states.size() == 0) {
    throw model_error("The model gave the shape " + to_string(shape) +
                      "; an embedder needs [rows, tokens, width] or [rows, width].");
  }
  const bool averages = shape.size() == 3 && pooling == Pooling::mean;
  const Shape counted{shape.front(), averages ? shape[1] : 1};
  Tensor weights(DType::f32, counted);
  std::ranges::fill(weights.values<float>(), 1);
  if (averages && mask && mask->size() == weights.size()) {
    weights = mask->to(DType::f32).reshaped(counted);
  }
  const Tensor floats = states.to(DType::f32);
  Tensor unit(DType::f32, {shape.front(), shape.back()});
  for (std::int64_t row = 0; row < shape.front(); ++row) {
    pool_row(floats.rows(row, 1).values<float>(), weights.rows(row, 1).values<float>(),
             unit.rows(row, 1).values<float>(), unit_length);
  }
  return unit;
}

}  // namespace torchcdk
