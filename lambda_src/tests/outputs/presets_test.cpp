#include "outputs/presets.h"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/fakes.h"

namespace torchcdk {
namespace {

Tensor floats_of(Shape shape, const std::vector<float>& values) {
  Tensor tensor(DType::f32, std::move(shape));
  std::ranges::copy(values, tensor.values<float>().begin());
  return tensor;
}

TEST_CASE("classes come best first, and huge scores do not overflow") {
  const std::vector<std::string> labels{"a", "b", "c"};
  const auto classes = best_classes(floats_of({1, 3}, {1000, -INFINITY, 1001}), 5, labels);
  REQUIRE(classes.size() == 3);
  CHECK(classes[0].label == "c");
  CHECK(classes[0].probability == doctest::Approx(0.7310586));
  CHECK(classes[2].probability == 0);
}

TEST_CASE("scores that cannot be ranked are an error, not a label") {
  CHECK(fakes::error_of([] {
          best_classes(floats_of({1, 2}, {1, NAN}), 1, {});
        }).starts_with("ModelError"));
  CHECK(fakes::error_of([] {
          best_classes(floats_of({2, 1}, {1, 2}), 1, {});
        }).starts_with("ModelError"));
}

TEST_CASE("an embedding is pooled, then of unit length") {
  const Tensor states = floats_of({1, 2, 2}, {2, 0, 1, 4});
  CHECK(embedding(states, Pooling::mean).values<float>()[1] == doctest::Approx(0.8));
  CHECK(embedding(states, Pooling::cls).values<float>()[0] == 1);
}

TEST_CASE("one score is a sigmoid, and with two labels it is the second's") {
  const Tensor logit = floats_of({1, 1}, {-2});
  CHECK(best_classes(logit, 5, {}).at(0).probability == doctest::Approx(0.1192029));
  const auto both = best_classes(logit, 5, std::vector<std::string>{"no", "yes"});
  REQUIRE(both.size() == 2);
  CHECK(both[0].label == "no");
  CHECK(both[1].probability == doctest::Approx(0.1192029));
}

TEST_CASE("scores whose sigmoids round alike are still ranked") {
  CHECK(best_classes(floats_of({1, 2}, {50, 60}), 1, {}, ScoreActivation::sigmoid)[0].index == 1);
}

TEST_CASE("a mean leaves out what the mask does, even NaN") {
  const Tensor states = floats_of({2, 2, 2}, {3, 4, NAN, 9, 2, 0, 1, 4});
  const Tensor unit = embedding(states, Pooling::mean, floats_of({2, 2}, {1, 0, 1, 1}));
  CHECK(unit.values<float>()[0] == doctest::Approx(0.6));
  CHECK(unit.values<float>()[3] == doctest::Approx(0.8));
}

}  // namespace
}  // namespace torchcdk
