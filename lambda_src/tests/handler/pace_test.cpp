#include "handler/pace.h"

#include <doctest/doctest.h>

namespace torchcdk {
namespace {

TEST_CASE("what a photo costs says nothing of how many tokens a pass may hold") {
  Pace pace;
  pace.turn_to(DType::f32);
  pace.note(150'000, Milliseconds{200});
  pace.turn_to(DType::i64);
  CHECK(pace.affordable() == 0);
  pace.note(64, Milliseconds{50});
  CHECK(pace.affordable() == 128);
  pace.turn_to(DType::f32);
  CHECK(pace.affordable() == 75'000);
}

}  // namespace
}  // namespace torchcdk
