#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "inputs/text/tokenizer_json.h"

// Tiny tokenizer.json files, for the unit tests and the fuzzer.
namespace torchcdk::text::samples {

inline constexpr std::string_view wordpiece = R"({
  "added_tokens": [
    {"id": 3, "content": "[MASK]", "normalized": false},
    {"id": 12, "content": "New York", "normalized": true, "single_word": true}],
  "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
                 "strip_accents": null, "lowercase": true},
  "pre_tokenizer": {"type": "BertPreTokenizer"},
  "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
  "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 12,
    "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "[MASK]": 3, "un": 4, "##able": 5, "##a": 6,
              "cafe": 7, "!": 8, "中": 9, "a": 10, "new": 11}}})";

inline constexpr std::string_view byte_pairs = R"({
  "added_tokens": [
    {"id": 9, "content": "<m>", "lstrip": true},
    {"id": 10, "content": "<m>>", "rstrip": true},
    {"id": 11, "content": "\t", "lstrip": true, "rstrip": true}],
  "normalizer": {"type": "Sequence", "normalizers": [
    {"type": "NFKC"}, {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]},
  "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
    {"type": "Digits", "individual_digits": false},
    {"type": "Split", "pattern": {"String": "-"}, "behavior": "MergedWithNext", "invert": false},
    {"type": "ByteLevel", "add_prefix_space": false}]},
  "post_processor": {"type": "ByteLevel", "trim_offsets": true, "add_prefix_space": false},
  "model": {"type": "BPE", "unk_token": "?", "fuse_unk": true,
    "vocab": {"a": 0, "b": 1, "Ġ": 2, "aa": 3, "ab": 4, "Ġab": 5, "Ã": 6, "©": 7, "?": 8},
    "merges": [["a", "b"], ["a", "a"], ["Ġ", "ab"]]}})";

// Its charsmap drops U+0001, and turns a tab into a space, "ª" into "a" and "½" into "1/2".
inline constexpr std::string_view unigram =
    R"({
  "added_tokens": [{"id": 1, "content": "</s>", "lstrip": true}],
  "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
  "post_processor": {"type": "RobertaProcessing", "cls": ["</s>", 1], "sep": ["</s>", 1],
                     "trim_offsets": true, "add_prefix_space": true},
  "model": {"type": "Unigram", "unk_id": 0, "byte_fallback": true, "vocab": [
    ["<unk>", 0], ["</s>", 0], ["▁", -2], ["a", -3], ["b", -3], ["▁a", -4], ["ab", -1.5],
    ["1/", -5], ["2", -5], ["<0xC3>", 0], ["<0xA9>", 0], ["aa", -6]]},
  "normalizer": {"type": "Precompiled", "precompiled_charsmap": ")"
    "BAIAAAAIAQAAAACAAQAAgAMAAIAFAACAAAAAAAAAAACqEQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAC9"
    "UQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABCQEA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAklAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAwrQAAAAgAGEAMS8yAA=="
    R"("}})";

inline constexpr std::string_view character_pairs = R"({
  "normalizer": {"type": "Sequence", "normalizers": [
    {"type": "NFC"}, {"type": "Prepend", "prepend": "▁"},
    {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
  "model": {"type": "BPE", "byte_fallback": true,
    "vocab": {"▁": 0, "a": 1, "▁a": 2, "<0xC3>": 3, "<0xA9>": 4}, "merges": [["▁", "a"]]}})";

/// The tokenizer of a sample, whose tokens are in the order of their ids.
inline Tokenizer load(std::string_view sample) {
  struct Packed {
    std::string letters;
    std::vector<std::uint32_t> bounds{0}, slots = std::vector<std::uint32_t>(64);
    TokenIds ids;
    std::vector<double> scores;
  };
  static std::deque<Packed> kept;
  Packed& packed = kept.emplace_back();
  const auto add = [&](std::string_view token) {
    packed.bounds.push_back((packed.letters += token).size());
    packed.ids.push_back(packed.ids.size());
    std::size_t slot = token_hash(token);
    while (packed.slots[slot %= packed.slots.size()] != 0) ++slot;
    packed.slots[slot] = packed.ids.size();
  };
  const JsonDocument document(sample);
  const Json model = document.root()["model"];
  if (model["vocab"].is_array()) {
    for (const Json entry : model["vocab"].get_array()) {
      add(entry.at(0));
      packed.scores.push_back(entry.at(1));
    }
  } else {
    for (const auto entry : model["vocab"].get_object()) add(entry.key);
  }
  Lexicon lexicon{std::make_shared<const Vocabulary>(
      Vocabulary::Tables{packed.letters, packed.bounds, packed.ids, packed.slots, packed.scores},
      nullptr)};
  if (const auto merges = member(model, "merges")) {
    for (const Json merge : merges->get_array()) {
      const std::string left(std::string_view(merge.at(0)));
      const std::string right(std::string_view(merge.at(1)));
      const Vocabulary& tokens = *lexicon.vocabulary;
      lexicon.merges.push_back({tokens.at(left), tokens.at(right), tokens.at(left + right)});
    }
  }
  return parse_tokenizer(sample, std::move(lexicon));
}

}  // namespace torchcdk::text::samples
