#include "handler/rows.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "handler/pace.h"

namespace torchcdk {
namespace {

TEST_CASE("texts of nearly one length are padded, and get back only their own tokens") {
  std::vector<Tensors> inputs;
  for (const std::int64_t length : {40, 3, 2}) {
    const Tensor ones(DType::i64, {1, length});
    std::ranges::fill(ones.values<std::int64_t>(), 1);
    inputs.push_back({ones, ones});
  }
  std::vector<ModelOutputs> outputs(3);
  std::vector<Row> rows;
  rows.reserve(3);
  for (std::size_t item = 0; item < 3; ++item)
    rows.push_back({&inputs[item], &outputs[item], item});
  CHECK(Stacker(std::nullopt, 1).groups(rows).size() == 3);

  const Stacker stacker(Manifest::Padding{9, {true, false}}, 1);
  const auto groups = stacker.groups(rows);
  REQUIRE(groups.size() == 2);
  CHECK(groups[0].front().item == 0);
  const Tensors pass = stacker.stacked(groups[1]);
  CHECK(std::ranges::equal(pass[0].values<std::int64_t>(), Shape{1, 1, 9, 1, 1, 1}));
  CHECK(std::ranges::equal(pass[1].values<std::int64_t>(), Shape{1, 1, 0, 1, 1, 1}));
  stacker.share_out({{"states", pass[0]}, {"scores", pass[1]}}, groups[1]);
  CHECK(outputs[2].at(0).tensor.shape() == Shape{1, 2});
  CHECK(outputs[2].at(1).tensor.shape() == Shape{1, 3});
}

TEST_CASE("a pass is sized by the time and the memory that earlier ones took") {
  Pace pace;
  CHECK(pace.affordable() == 0);
  pace.note(10, Milliseconds(0.01));
  CHECK(pace.affordable() == 160);
  pace.note(160, Milliseconds(50));
  pace.note(1, Milliseconds(5));
  CHECK(pace.affordable() == 320);
  pace.note(320, Milliseconds(400));
  CHECK(pace.affordable() == 80);
  pace.note_too_large(60);
  pace.note(30, Milliseconds(1));
  CHECK(pace.affordable() == 30);
}

}  // namespace
}  // namespace torchcdk
