// Any bytes are either refused as invalid UTF-8, or tokenized with offsets inside the text. Neither
// stopping early, nor normalizing bit by bit, nor leaving the offsets out changes a token.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "core/error.h"
#include "tests/inputs/text/samples.h"

namespace {

using namespace torchcdk;
using namespace torchcdk::text;

void require(bool condition) {
  if (!condition) std::abort();
}

std::span<const Token> head(std::span<const Token> tokens, std::size_t most) {
  return tokens.first(std::min(most, tokens.size()));
}

void check_text(Tokenizer tokenizer, std::string_view input, std::size_t max_length) {
  const auto whole = tokenizer.tokens(input, SIZE_MAX);
  const auto length = character_count(input);
  for (const auto& token : whole) require(token.start <= token.end && token.end <= length);
  require(std::ranges::is_sorted(whole, {}, &Token::word));
  require(std::ranges::equal(tokenizer.tokens(input, max_length), head(whole, max_length)));
  const auto kept = head(whole, max_length - tokenizer.special_count(false));
  require(tokenizer.encode(input, max_length) == tokenizer.frame(kept, std::nullopt).ids);
  tokenizer.splits_at_spaces = false;
  require(tokenizer.tokens(input, SIZE_MAX) == whole);
}

void check_pair(const Tokenizer& tokenizer, std::string_view input, std::size_t max_length) {
  const auto first = input.substr(0, input.find('|'));
  const auto second = input.substr(first.size());
  const auto one = tokenizer.tokens(first, SIZE_MAX);
  const auto other = tokenizer.tokens(second, SIZE_MAX);
  const auto room = max_length - tokenizer.special_count(true);
  const auto kept = longest_first(one.size(), other.size(), room);
  const auto framed = tokenizer.encode(first, second, max_length);
  require(framed.ids == tokenizer.frame(head(one, kept[0]), head(other, kept[1])).ids);
  require(framed.ids.size() <= max_length && framed.types.size() == framed.ids.size());
  require(tokenizer.encode(first, second, max_length, TruncationSide::left).ids ==
          tokenizer.frame(std::span(one).last(kept[0]), std::span(other).last(kept[1])).ids);
  require(framed.truncated == (one.size() + other.size() > room));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::array tokenizers{
      samples::load(samples::wordpiece), samples::load(samples::byte_pairs),
      samples::load(samples::unigram), samples::load(samples::character_pairs)};
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t max_length = 4 + size % 16;
  for (const auto& tokenizer : tokenizers) {
    try {
      check_text(tokenizer, input, max_length);
      check_pair(tokenizer, input, max_length);
    } catch (const Error& error) {
      require(error.kind() == ErrorKind::invalid_input);
    }
  }
  return 0;
}
