#include <doctest/doctest.h>

#include <string>

#include "core/error.h"
#include "inputs/text/precompiled.h"
#include "tests/inputs/text/samples.h"

namespace torchcdk::text {
namespace {

TokenIds wordpiece(std::string_view text, std::size_t max_length = 512) {
  return samples::load(samples::wordpiece).encode(text, max_length);
}

TokenIds byte_pairs(std::string_view text, std::size_t max_length = 512) {
  return samples::load(samples::byte_pairs).encode(text, max_length);
}

TEST_CASE("WordPiece takes the longest tokens of the cleaned, lowercased text") {
  CHECK(wordpiece("Un\u200bable CAFÉ!中a") == TokenIds{1, 4, 5, 7, 8, 9, 10, 2});
  CHECK(wordpiece("") == TokenIds{1, 2});
}

TEST_CASE("a word that is too long, or fits only in part, is one unknown token") {
  CHECK(wordpiece("unablez a") == TokenIds{1, 0, 10, 2});
  CHECK(wordpiece(std::string(12, 'a')).size() == 14);
  CHECK(wordpiece(std::string(13, 'a')) == TokenIds{1, 0, 2});
}

TEST_CASE("truncation keeps the special tokens, even inside a word") {
  CHECK(wordpiece("a unable a", 4) == TokenIds{1, 10, 4, 2});
  CHECK(byte_pairs("ababab", 2) == TokenIds{4, 4});
}

TEST_CASE("byte pairs merge by rank, and then from the left") {
  CHECK(byte_pairs("aab") == TokenIds{0, 4});
  CHECK(byte_pairs("aaa ab") == TokenIds{3, 0, 5});
  CHECK(byte_pairs("e\u0301xyz") == TokenIds{6, 7, 8});
}

TEST_CASE("added tokens match before or after normalizing, as each says") {
  CHECK(wordpiece("a[MASK]a") == TokenIds{1, 10, 3, 10, 2});
  CHECK(wordpiece("[mask]") == TokenIds{1, 0, 0, 0, 2});
  CHECK(wordpiece("NEW YORK!") == TokenIds{1, 12, 8, 2});
  CHECK(wordpiece("new yorker") == TokenIds{1, 11, 0, 2});
}

TEST_CASE("the longest added token wins, and takes the spaces on its side") {
  CHECK(byte_pairs("a  <m> b") == TokenIds{0, 9, 2, 1});
  CHECK(byte_pairs("a <m>>  b") == TokenIds{0, 2, 10, 1});
  CHECK(byte_pairs("a \t\t b") == TokenIds{0, 11, 1});
}

TEST_CASE("added tokens that normalize alike are refused") {
  CHECK_THROWS_AS(AddedTokens({{.content = "a", .id = 1}, {.content = "a", .id = 2}}), Error);
  CHECK_THROWS_AS(AddedTokens(std::vector<AddedToken>(1)), Error);
}

TEST_CASE("invalid UTF-8 is refused with its place, even past the last token kept") {
  for (const std::string bad : {"\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    CHECK_THROWS_WITH_AS(wordpiece("a a a " + bad, 3), "The text is not valid UTF-8 at byte 6.",
                         Error);
  }
}

TEST_CASE("normal forms order marks, compose, and leave characters newer than Unicode 9 alone") {
  CHECK(to_normal_form({"a\u0301\u0323"}, NormalForm::nfd).letters == "a\u0323\u0301");
  CHECK(to_normal_form({"\u1100\u1161\u11a8"}, NormalForm::nfc).letters == "\uac01");
  CHECK(to_normal_form({"\u337b"}, NormalForm::nfkc).letters == "平成");
  CHECK(to_normal_form({"\u32ff"}, NormalForm::nfkc).letters == "\u32ff");
}

TEST_CASE("no more words are cut once there are enough tokens") {
  auto tokenizer = samples::load(samples::wordpiece);
  int words = 0;
  tokenizer.model = [&](std::string_view, std::size_t, Parts& parts) {
    parts.emplace_back(++words, 0, 1);
  };
  CHECK(tokenizer.encode("a b, c d e [MASK] f", 5) == TokenIds{1, 1, 2, 3, 2});
  CHECK(words == 4);  // one more shows that there is a cut
}

TEST_CASE("a long text is normalized only as far as its tokens are kept") {
  std::string bert(samples::wordpiece);
  bert.replace(bert.find("true"), 4, "false");  // a normalized added token could span a space
  for (const std::string_view sample : {std::string_view(bert), samples::unigram}) {
    auto tokenizer = samples::load(sample);
    std::size_t normalized = 0;
    const auto count = [&](const Piece& piece) {
      normalized += piece.text.size();
      return lowercaser()(piece);
    };
    tokenizer.normalizers.push_back({count, always});
    std::string text;
    while (text.size() < 100'000) text += "a ";
    CHECK(tokenizer.tokens(text, 8).size() == 8);
    CHECK(tokenizer.encode("a", text, 9).truncated);
    CHECK(normalized < 1000);
  }
}

TEST_CASE("offsets count the code points of the text as it was sent") {
  CHECK(
      samples::load(samples::wordpiece).tokens("中 Un\u200bable CAFE\u0301!", 9) ==
      std::vector<Token>{{9, 0, 1, 0}, {4, 2, 4, 1}, {5, 5, 9, 1}, {7, 10, 14, 2}, {8, 15, 16, 3}});
  CHECK(samples::load(samples::byte_pairs).tokens("a ab", 9) ==
        std::vector<Token>{{0, 0, 1, 0}, {5, 2, 4, 1}});
}

TEST_CASE("Unigram takes the best total, and spells what it does not know") {
  const auto tokenizer = samples::load(samples::unigram);
  CHECK(tokenizer.encode("ab\tª", 9) == TokenIds{1, 2, 6, 5, 1});
  CHECK(tokenizer.encode("½é xyz", 12) == TokenIds{1, 2, 7, 8, 9, 10, 2, 0, 1});
}

TEST_CASE("BPE over characters falls back on bytes") {
  CHECK(samples::load(samples::character_pairs).encode("a e\u0301", 9) == TokenIds{2, 0, 3, 4});
}

TEST_CASE("the longer text of a pair is cut first, and gets the odd token") {
  const auto tokenizer = samples::load(samples::wordpiece);
  const auto framed = tokenizer.encode("a a a a a a a a a", "! ! ! ! ! ! ! !", 6);
  CHECK(framed.ids == TokenIds{1, 10, 10, 2, 8, 2});
  CHECK(framed.types == std::vector<std::uint32_t>{0, 0, 0, 0, 1, 1});
  CHECK(framed.starts == std::array<std::size_t, 2>{1, 4});
  CHECK(framed.truncated);
  CHECK_FALSE(tokenizer.encode("a a", "!", 6).truncated);
}

TEST_CASE("a charsmap that is cut short is refused") {
  CHECK_THROWS_AS(precompiled("ab"), Error);
  CHECK_THROWS_AS(precompiled("abcdefgh"), Error);
}

}  // namespace
}  // namespace torchcdk::text
