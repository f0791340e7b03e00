#include "handler/known_options.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/ascii.h"
#include "core/json_text.h"
#include "inputs/optional.h"

namespace torchcdk {
namespace {

constexpr auto options_for_any_model = std::to_array<std::string_view>(
    {"candidate_labels", "hypothesis_template", "multi_label", "function_to_apply", "prompt_name"});
constexpr auto options_for_scores =
    std::to_array<std::string_view>({"top_k", "top_n", "raw_scores"});
constexpr auto options_for_texts = std::to_array<std::string_view>(
    {"prompt", "input_type", "truncate", "truncation", "truncation_direction",
     "truncate_prompt_tokens", "pair", "text_pair", "normalize", "dimensions", "output_dimension",
     "aggregation_strategy", "ignore_labels", "rank_fields", "max_tokens_per_doc",
     "max_chunks_per_doc"});
constexpr auto options_for_writers = std::to_array<std::string_view>({"max_tokens",
                                                                      "max_completion_tokens",
                                                                      "max_length",
                                                                      "min_tokens",
                                                                      "min_new_tokens",
                                                                      "min_length",
                                                                      "do_sample",
                                                                      "min_p",
                                                                      "typical_p",
                                                                      "repetition_penalty",
                                                                      "frequency_penalty",
                                                                      "presence_penalty",
                                                                      "length_penalty",
                                                                      "no_repeat_ngram_size",
                                                                      "stop_sequences",
                                                                      "stop_strings",
                                                                      "num_return_sequences",
                                                                      "return_full_text",
                                                                      "logit_bias",
                                                                      "tools",
                                                                      "response_format"});

bool lists(const auto& names, std::string_view name) {
  return std::ranges::find(names, name) != std::ranges::end(names);
}

bool is_callers_own(const Spec& spec, std::string_view name) {
  return is_input_field(spec.inputs, name) || (spec.table && lists(spec.table->names(), name));
}

bool takes_rows(const Spec& spec) {
  return spec.table || std::ranges::any_of(
                           spec.inputs, [](const Input& input) { return !input.columns.empty(); });
}

[[noreturn]] void refuse_unknown(std::string_view name, const auto& known) {
  constexpr std::size_t longest_name = 64;
  const auto names = join(known, ", ", std::identity());
  const char* advice = name == "candidate_labels"
                           ? " Labels of your own need `handler: zero_shot_classifier` in the "
                             "settings, or for photos `handler: multimodal_embedder`."
                           : "";
  throw invalid_input("Field " + json_string(name.substr(0, longest_name)) +
                      ": The function does not have this option, and will not answer as if it had "
                      "not been sent. It takes " +
                      (names.empty() ? "none" : names) + "." + advice);
}

void refuse_others(const Spec& spec, Json request, const auto& known, OptionNames idle) {
  if (!request.is_object()) return;
  for (const auto [name, value] : simdjson::dom::object(request)) {
    if (value.is_null() || is_optional_input(spec.inputs, name)) continue;
    if (is_option(spec, name) && !lists(known, name)) refuse_unknown(name, known);
    if (name != "parameters" || is_callers_own(spec, name)) continue;
    if (!value.is_object()) {
      if (takes_rows(spec)) continue;  // one more column
      throw wrong_kind(value, "parameters", "an object");
    }
    for (const auto [key, given] : simdjson::dom::object(value)) {
      if (!given.is_null() && !lists(known, key) && !lists(idle, key)) refuse_unknown(key, known);
    }
  }
}

}  // namespace

bool is_option(const Spec& spec, std::string_view name) {
  if (spec.table) return false;  // a row may have any column
  if (is_optional_input(spec.inputs, name)) return true;
  const auto has_classes = [&] {
    return std::ranges::count(spec.outputs, Form::classes, &Output::form) > 0;
  };
  const auto takes = [&](std::string_view option) {
    return spec.parameters && lists(*spec.parameters, option);
  };
  const bool is_known = takes(name) || lists(options_for_any_model, name) ||
                        (lists(options_for_writers, name) && takes("max_new_tokens")) ||
                        (lists(options_for_scores, name) && (spec.reads_text() || has_classes())) ||
                        (lists(options_for_texts, name) && spec.reads_text());
  return is_known && !is_callers_own(spec, name);
}

void refuse_other_options(const Spec& spec, Json request, OptionNames known) {
  refuse_others(spec, request, known, {});
}

void refuse_other_model(const Spec& spec, Json request) {
  if (spec.other_models.empty()) return;
  const auto named = string_member(request, "model");
  if (!named || !lists(spec.other_models, *named) || is_callers_own(spec, "model")) return;
  throw bad_field("model", "It names " + json_string(*named) +
                               ", but its path, batch, queue or job is for another model. Send "
                               "each model its own requests.");
}

void check_options(const Spec& spec, const Request& request, OptionNames idle) {
  if (const auto* typed = std::get_if<TypedRequest>(&request);
      typed != nullptr && spec.parameters) {
    for (const TypedField& field : typed->parameters) {
      if (!lists(*spec.parameters, field.name)) refuse_unknown(field.name, *spec.parameters);
    }
    for (const TypedField& field : typed->fields) {
      if (is_option(spec, field.name) && !lists(*spec.parameters, field.name)) {
        refuse_unknown(field.name, *spec.parameters);
      }
    }
  }
  const auto* instance = std::get_if<Instance>(&request);
  const Json* json = instance != nullptr ? &instance->json : std::get_if<Json>(&request);
  if (json != nullptr) refuse_other_model(spec, *json);
  if (!spec.parameters || json == nullptr) return;
  refuse_others(spec, *json, *spec.parameters, idle);
  if (member(*json, "prompt") && is_option(spec, "prompt")) {
    throw bad_field("prompt", R"(To put it before the text, send it in "parameters". If it is )"
                              "only a part of your record, leave it out.");
  }
}

}  // namespace torchcdk
