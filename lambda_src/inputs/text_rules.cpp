#include "inputs/text_rules.h"

#include <algorithm>
#include <ranges>

#include "core/ascii.h"
#include "core/json_text.h"

namespace torchcdk {
namespace {

/// Clients and models have several words for the two sides of a search. The order of a document's
/// is that of sentence-transformers' `encode_document`.
std::span<const std::string_view> synonyms_of(std::string_view input_type) {
  static constexpr auto query = std::to_array<std::string_view>({"query", "search_query"});
  static constexpr auto document =
      std::to_array<std::string_view>({"document", "passage", "corpus", "search_document"});
  if (std::ranges::count(query, input_type) > 0) return query;
  if (std::ranges::count(document, input_type) > 0) return document;
  return {};
}

std::string_view named_prompt(const TextRules& rules, std::string_view field,
                              std::string_view name) {
  const auto& prompts = rules.prompts;
  if (const auto found = prompts.find(name); found != prompts.end()) return found->second;
  for (const auto synonym : synonyms_of(field == "input_type" ? name : "")) {
    if (const auto found = prompts.find(synonym); found != prompts.end()) return found->second;
  }
  if (prompts.empty()) {
    throw bad_field(field,
                    "The function has no named prompts. Leave this out, or add `prompts` to the "
                    "settings.");
  }
  const auto names = join(std::views::keys(prompts), ", ", json_string);
  throw bad_field(field, "No prompt has that name. The function has " + names + ".");
}

struct Wish {
  std::optional<bool> cuts;
  std::optional<TruncationSide> side;
};

/// True or false, as most clients send it, or one of Cohere's three words.
Wish wish_in_truncate(const RequestOptions& options) {
  const auto value = options.find("truncate");
  if (!value) return {options.flag("truncation")};
  if (value->is_bool()) return {bool(*value)};
  const auto word = value->is_string() ? lower_case(std::string_view(*value)) : "";
  if (word == "none") return {false};
  if (word == "start") return {true, TruncationSide::left};
  if (word == "end") return {true, TruncationSide::right};
  throw bad_field("truncate", R"(Expected true, false, "NONE", "START" or "END".)");
}

Wish wish_of(const RequestOptions& options) {
  Wish wish = wish_in_truncate(options);
  const auto direction = options.text("truncation_direction");
  if (!direction) return wish;
  const auto word = lower_case(*direction);
  if (word != "right" && word != "left") {
    throw bad_field("truncation_direction", R"(Expected "right" or "left".)");
  }
  const TruncationSide side = word == "left" ? TruncationSide::left : TruncationSide::right;
  if (wish.side.value_or(side) != side) {
    throw bad_field("truncation_direction", R"(It names the other end than "truncate" does.)");
  }
  return {wish.cuts, side};
}

}  // namespace

std::optional<std::string_view> TextRules::prompt_for(const RequestOptions& options) const {
  auto prompt = options.in_parameters().text("prompt");
  for (const std::string_view field : {"prompt_name", "input_type"}) {
    const auto name = options.text(field);
    if (!name) continue;
    const auto named = named_prompt(*this, field, *name);
    if (prompt.value_or(named) != named) {
      throw bad_field(field, "The request already has another prompt. Send only one.");
    }
    prompt = named;
  }
  return prompt;
}

Cutting TextRules::cutting_for(const RequestOptions& options, LongTexts by_default) const {
  using enum Cutting::Leave;
  const auto [cuts, side] = wish_of(options);
  const auto leave =
      cuts ? (*cuts ? given : refused_by_request)
           : (truncate || by_default != LongTexts::refused ? given : refused_by_reply);
  return {side.value_or(truncation_side), leave};
}

}  // namespace torchcdk
