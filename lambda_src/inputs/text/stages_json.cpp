#include "inputs/text/stages_json.h"

#include <algorithm>
#include <string>

#include "core/base64.h"
#include "inputs/text/json_fields.h"
#include "inputs/text/precompiled.h"

namespace torchcdk::text {
namespace {

Pattern read_pattern(Json step) {
  if (const auto regex = string_member(step["pattern"], "Regex")) return regex_pattern(*regex);
  return literal_pattern(std::string(step["pattern"]["String"]));
}

Delimiter read_delimiter(Json step) {
  const auto behavior = string_member(step, "behavior").value_or("Isolated");
  if (behavior == "Isolated") return Delimiter::isolated;
  if (behavior == "Removed") return Delimiter::removed;
  if (behavior == "MergedWithPrevious") return Delimiter::merged_with_previous;
  if (behavior == "MergedWithNext") return Delimiter::merged_with_next;
  if (behavior == "Contiguous") return Delimiter::contiguous;
  refuse(behavior);
}

Normalizer read_replacer(Json step) {
  const std::string_view content = step["content"];
  Normalizer result{replacer(read_pattern(step), std::string(content))};
  if (const auto regex = string_member(step["pattern"], "Regex")) {
    if (content == " " && (regex == " {2,}" || regex == R"(\s+)")) {
      result.can_stop_after = ends_in_no_space;
    }
  } else if (std::string_view(step["pattern"]["String"]).find(' ') == std::string_view::npos) {
    result.can_stop_after = always;
  }
  return result;
}

Normalizer read_normalizer(std::string_view type, Json step) {
  if (type == "NFC") return {form_converter(NormalForm::nfc), always};
  if (type == "NFD") return {form_converter(NormalForm::nfd), always};
  if (type == "NFKC") return {form_converter(NormalForm::nfkc), always};
  if (type == "NFKD") return {form_converter(NormalForm::nfkd), always};
  if (type == "Lowercase") return {lowercaser(), always};
  if (type == "StripAccents") return {remover(Property::mark), always};
  if (type == "Replace") return read_replacer(step);
  if (type == "Prepend") return {prepender(std::string(step["prepend"]))};
  if (type == "Precompiled") return precompiled(decode_base64(step["precompiled_charsmap"]));
  if (type == "Strip") {
    const bool left = flag(step, "strip_left");
    return {stripper(left, flag(step, "strip_right")), left ? nullptr : ends_in_no_space};
  }
  refuse(type);
}

void add_normalizers(Json step, std::vector<Normalizer>& steps) {
  const std::string_view type = step["type"];
  if (type == "Sequence") {
    for (const Json inner : step["normalizers"]) add_normalizers(inner, steps);
  } else if (type == "BertNormalizer") {
    if (flag(step, "clean_text")) steps.push_back({cleaner(), always});
    if (flag(step, "handle_chinese_chars")) steps.push_back({chinese_spacer(), always});
    if (flag(step, "strip_accents", flag(step, "lowercase"))) {
      steps.push_back({form_converter(NormalForm::nfd), always});
      steps.push_back({remover(Property::nonspacing), always});
    }
    if (flag(step, "lowercase")) steps.push_back({lowercaser(), always});
  } else {
    steps.push_back(read_normalizer(type, step));
  }
}

PreTokenizer read_splitter(std::string_view type, Json step) {
  if (type == "Whitespace") return splitter(word_pattern(), Delimiter::removed, true);
  if (type == "WhitespaceSplit") {
    return splitter(property_pattern(Property::space), Delimiter::removed);
  }
  if (type == "Punctuation") {
    return splitter(property_pattern(Property::punctuation), read_delimiter(step));
  }
  if (type == "Digits") {
    return splitter(property_pattern(Property::numeric),
                    flag(step, "individual_digits") ? Delimiter::isolated : Delimiter::contiguous);
  }
  if (type == "Split") {
    return splitter(read_pattern(step), read_delimiter(step), flag(step, "invert"));
  }
  refuse(type);
}

void add_metaspace(Json step, Tokenizer& tokenizer) {
  auto& steps = tokenizer.pre_tokenizers;
  const std::string mark(step["replacement"]);
  const auto scheme = string_member(step, "prepend_scheme")
                          .value_or(flag(step, "add_prefix_space", true) ? "always" : "never");
  if (scheme != "always" && scheme != "first" && scheme != "never") refuse(scheme);
  if (mark.empty()) refuse("an empty replacement");
  if (steps.empty() && flag(step, "split", true)) tokenizer.splits_at_spaces = true;
  if (scheme == "first") tokenizer.needs_origins = true;
  steps.push_back(space_marker(mark));
  if (scheme != "never") steps.push_back(prefixer(mark, scheme == "first"));
  if (flag(step, "split", true)) {
    steps.push_back(splitter(literal_pattern(mark), Delimiter::merged_with_next));
  }
}

void add_pre_tokenizers(Json step, Tokenizer& tokenizer) {
  auto& steps = tokenizer.pre_tokenizers;
  const std::string_view type = step["type"];
  const bool drops_spaces = type == "BertPreTokenizer" || type.starts_with("Whitespace");
  if (steps.empty() && drops_spaces) tokenizer.splits_at_spaces = true;
  if (type == "Sequence") {
    for (const Json inner : step["pretokenizers"]) add_pre_tokenizers(inner, tokenizer);
  } else if (type == "BertPreTokenizer") {
    steps.push_back(read_splitter("WhitespaceSplit", step));
    steps.push_back(read_splitter("Punctuation", step));
  } else if (type == "ByteLevel") {
    if (flag(step, "add_prefix_space")) steps.push_back(prefixer(" "));
    if (flag(step, "use_regex", true)) steps.push_back(gpt2_splitter());
    steps.push_back(byte_speller());
  } else if (type == "Metaspace") {
    add_metaspace(step, tokenizer);
  } else {
    steps.push_back(read_splitter(type, step));
  }
}

Template read_template(Json step, std::string_view name) {
  Template slots;
  const auto pieces = member(step, name);
  if (!pieces) return slots;
  for (const Json piece : *pieces) {
    const auto special = member(piece, "SpecialToken");
    const Json fields = special ? *special : Json(piece["Sequence"]);
    const std::string_view id = fields["id"];
    const auto given_type = member(fields, "type_id");
    const auto type = given_type ? read_id(*given_type) : 0;
    if (special) {
      for (const Json token : step["special_tokens"][id]["ids"]) {
        slots.push_back({Slot::special, type, read_id(token)});
      }
    } else {
      slots.push_back({id == "A" ? Slot::first : Slot::second, type});
    }
  }
  return slots;
}

void add_post_processors(Json step, Tokenizer& tokenizer) {
  const std::string_view type = step["type"];
  const bool roberta = type == "RobertaProcessing";
  if ((roberta || type == "ByteLevel") && flag(step, "trim_offsets")) {
    tokenizer.trimmings.push_back({flag(step, "add_prefix_space")});
  }
  if (type == "Sequence") {
    for (const Json inner : step["processors"]) add_post_processors(inner, tokenizer);
  } else if (roberta || type == "BertProcessing") {
    const Slot cls{Slot::special, 0, read_id(step["cls"].at(1))};
    const Slot sep{Slot::special, 0, read_id(step["sep"].at(1))};
    tokenizer.single_template = {cls, {Slot::first}, sep};
    tokenizer.pair_template =
        roberta ? Template{cls, {Slot::first}, sep, sep, {Slot::second}, sep}
                : Template{cls, {Slot::first}, sep, {Slot::second, 1}, {Slot::special, 1, sep.id}};
  } else if (type == "TemplateProcessing") {
    tokenizer.single_template = read_template(step, "single");
    tokenizer.pair_template = read_template(step, "pair");
  } else if (type != "ByteLevel") {
    refuse(type);
  }
}

}  // namespace

void add_stages(Json root, Tokenizer& tokenizer) {
  if (const auto step = member(root, "normalizer")) add_normalizers(*step, tokenizer.normalizers);
  if (const auto step = member(root, "pre_tokenizer")) add_pre_tokenizers(*step, tokenizer);
  if (const auto step = member(root, "post_processor")) add_post_processors(*step, tokenizer);
  const auto can_stop = [](const Normalizer& step) { return step.can_stop_after != nullptr; };
  if (!std::ranges::all_of(tokenizer.normalizers, can_stop)) tokenizer.splits_at_spaces = false;
}

}  // namespace torchcdk::text
