#include "inputs/text/pattern.h"

#include <pcre2.h>

#include <array>
#include <memory>
#include <new>

#include "core/error.h"

namespace torchcdk::text {
namespace {

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 128> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2's \s also matches U+180E, which Oniguruma's, in `tokenizers`, does not.
std::string in_pcre2_syntax(std::string_view expression) {
  std::string result;
  bool escaped = false;
  for (const char letter : expression) {
    if (escaped && (letter == 's' || letter == 'S')) {
      result += letter == 's' ? "p{White_Space}" : "P{White_Space}";
    } else {
      result += letter;
    }
    escaped = !escaped && letter == '\\';
  }
  return result;
}

std::shared_ptr<pcre2_code> compile(const std::string& expression) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  auto* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                             PCRE2_UTF | PCRE2_UCP, &error, &offset, nullptr);
  if (code == nullptr) throw init_error("A regular expression is wrong: " + pcre2_message(error));
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // if this fails, matching is interpreted
  return {code, pcre2_code_free};
}

/// How many bytes at the start of `text` hold characters that pass `test`.
template <class Test>
std::size_t span_of(std::string_view text, const Test& test) {
  std::size_t end = 0;
  while (end < text.size()) {
    const auto [code, size] = character_at(text, end);
    if (!test(code)) break;
    end += size;
  }
  return end;
}

using Match = std::optional<std::string_view>;

}  // namespace

Pattern literal_pattern(std::string literal) {
  return [literal = std::move(literal)](std::string_view text) -> Match {
    const auto start = text.find(literal);
    if (literal.empty() || start == std::string_view::npos) return std::nullopt;
    return text.substr(start, literal.size());
  };
}

Pattern property_pattern(Property property) {
  return [property](std::string_view text) -> Match {
    const auto start = span_of(text, [&](char32_t code) { return !has(code, property); });
    if (start == text.size()) return std::nullopt;
    return text.substr(start, character_at(text, start).size);
  };
}

Pattern word_pattern() {
  return [](std::string_view text) -> Match {
    text = without_leading_space(text);
    if (text.empty()) return std::nullopt;
    const bool word = has(character_at(text, 0).code, Property::word);
    const auto alike = [&](char32_t code) {
      return has(code, Property::word) == word && !has(code, Property::space);
    };
    return text.substr(0, span_of(text, alike));
  };
}

Pattern regex_pattern(std::string_view expression) {
  return [code = compile(in_pcre2_syntax(expression))](std::string_view text) -> Match {
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    if (!match) throw std::bad_alloc();
    // Checking the UTF-8 again at every match would take quadratic time.
    const int status =
        pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0,
                    PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (status < 0) throw too_large("The text could not be split: " + pcre2_message(status));
    const auto* bounds = pcre2_get_ovector_pointer(match.get());
    return text.substr(bounds[0], bounds[1] - bounds[0]);
  };
}

}  // namespace torchcdk::text
