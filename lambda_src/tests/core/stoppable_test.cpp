#include "core/stoppable.h"

#include <doctest/doctest.h>

#include "events/batch_text.h"
#include "outputs/csv.h"
#include "tests/fakes.h"
#include "tests/inputs/text/samples.h"

namespace torchcdk {
namespace {

constexpr StoppableWork::Time long_ago{};

bool stops(const auto& work) {
  const StoppableWork late(long_ago);
  return fakes::error_of(work).starts_with("Timeout");
}

TEST_CASE("the earlier of two ends counts, for as long as its work lasts") {
  CHECK(stops([] {
    const StoppableWork inner(StoppableWork::Time::max());
    StoppableWork::check();
  }));
  CHECK_NOTHROW(StoppableWork::check());
}

TEST_CASE("each kind of tokenizer stops at the deadline") {
  for (const std::string_view file :
       {text::samples::wordpiece, text::samples::byte_pairs, text::samples::unigram}) {
    const auto tokenizer = text::samples::load(file);
    const std::string words(16'000, '!');
    CHECK(stops([&] { static_cast<void>(tokenizer.tokens(words, SIZE_MAX)); }));
  }
}

TEST_CASE("a long reply stops at the deadline, and in a batch fails alone") {
  Tensor zeros(DType::u8, {100'000});
  std::ranges::fill(zeros.bytes(), std::byte{});
  const Reply reply{{"output", zeros}};
  CHECK(stops([&] { to_json(reply, SIZE_MAX); }));
  CHECK(stops([&] { to_csv(reply.front(), SIZE_MAX); }));

  BatchText text("", 1'000'000);
  text.add(Reply{flag_field("early", true)});
  CHECK_FALSE(stops([&] { text.add(reply); }));
  CHECK(std::move(text).finish().starts_with(R"({"early":true}{"error":{"type":"Timeout")"));
}

}  // namespace
}  // namespace torchcdk
