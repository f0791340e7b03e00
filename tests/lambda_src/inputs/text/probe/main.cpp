// Shows all that the tokenizer gives. Its argument is the tokenizer's file. For each line
// [first, second or null, max_length] that it reads, it writes one line of JSON.
#include <iostream>
#include <ranges>
#include <string>

#include "core/error.h"
#include "core/json.h"
#include "inputs/text/load.h"

namespace {

using namespace torchcdk;

std::string show(std::integral auto number) { return std::to_string(number); }
std::string show(const text::Token& token);

std::string show(const std::ranges::range auto& values) {
  std::string list;
  for (const auto& value : values) list += (list.empty() ? "" : ",") + show(value);
  return "[" + list + "]";
}

std::string show(const text::Token& token) {
  return show(std::array{token.id, token.start, token.end, token.word});
}

void answer(const text::Tokenizer& tokenizer, Json request) {
  const std::string_view first = request.at(0);
  std::optional<std::string_view> second;
  if (!request.at(1).is_null()) second = std::string_view(request.at(1));
  const std::uint64_t max_length = request.at(2);
  const auto framed = tokenizer.encode(first, second, max_length);
  const auto places = [&](std::size_t text) {
    return std::views::iota(framed.starts[text], framed.starts[text] + framed.sizes[text]);
  };
  std::cout << R"({"tokens":)" << show(tokenizer.tokens(first, SIZE_MAX)) << R"(,"first_tokens":)"
            << show(tokenizer.tokens(first, max_length)) << R"(,"ids":)" << show(framed.ids)
            << R"(,"last_ids":)"
            << show(tokenizer.encode(first, second, max_length, TruncationSide::left).ids)
            << R"(,"types":)" << show(framed.types) << R"(,"places":)"
            << show(std::array{places(0), places(1)}) << R"(,"truncated":)" << framed.truncated
            << R"(,"special_count":)" << tokenizer.special_count(second.has_value()) << "}\n";
}

}  // namespace

int main(int /*count*/, char** arguments) {
  try {
    const auto tokenizer = load_tokenizer(arguments[1]);  // as text_decoder loads it
    for (std::string line; std::getline(std::cin, line);) {
      answer(*tokenizer, JsonDocument(line).root());
    }
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
