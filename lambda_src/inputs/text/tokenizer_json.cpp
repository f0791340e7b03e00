#include "inputs/text/tokenizer_json.h"

#include <array>
#include <charconv>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>

#include "inputs/text/byte_pairs.h"
#include "inputs/text/json_fields.h"
#include "inputs/text/stages_json.h"
#include "inputs/text/unigram.h"
#include "inputs/text/wordpiece.h"

namespace torchcdk::text {
namespace {

/// Like `tokenizers`, this numbers the tokens itself and ignores the ids that the file gives them.
void add_added_tokens(Json list, Tokenizer& tokenizer) {
  const auto& vocabulary = *tokenizer.vocabulary;
  std::map<std::string_view, std::pair<TokenId, Json>> entries;
  auto next_id = static_cast<TokenId>(vocabulary.size());
  for (const Json entry : list) {
    const std::string_view content = entry["content"];
    if (content.empty()) continue;
    const auto id = entries.contains(content) ? entries[content].first : vocabulary.find(content);
    entries[content] = {id ? *id : next_id++, entry};
  }
  std::vector<AddedToken> raw;
  std::vector<AddedToken> normalized;
  for (const auto& [content, numbered] : entries) {
    const auto& [id, entry] = numbered;
    const bool is_normalized = flag(entry, "normalized");
    Text text{std::string(content)};
    if (is_normalized) text = *normalize(text, tokenizer.normalizers);
    (is_normalized ? normalized : raw)
        .push_back({text.letters, id, flag(entry, "single_word"), flag(entry, "lstrip"),
                    flag(entry, "rstrip")});
  }
  tokenizer.raw_tokens = AddedTokens(std::move(raw));
  tokenizer.normalized_tokens = AddedTokens(std::move(normalized));
  if (!tokenizer.normalized_tokens.empty()) tokenizer.splits_at_spaces = false;
}

/// `tokenizers` rounds a number's digits to a double and then scales that by a power of ten, which
/// can miss by one bit. That bit decides between cuts that would otherwise score the same.
double read_score(double exact) {
  std::array<char, 32> buffer{};
  const auto written =
      std::to_chars(buffer.begin(), buffer.end(), exact, std::chars_format::scientific);
  std::string digits(buffer.begin(), written.ptr);
  const auto mark = digits.find('e');
  const auto point = digits.find('.');
  int exponent = std::stoi(digits.substr(mark + 1));
  digits.resize(mark);
  if (point != digits.npos) {
    exponent -= static_cast<int>(mark - point - 1);
    digits.erase(point, 1);
  }
  const auto whole = static_cast<double>(std::stoll(digits));
  const double scale = std::strtod(("1e" + std::to_string(std::abs(exponent))).c_str(), nullptr);
  return exponent < 0 ? whole / scale : whole * scale;
}

/// Unigram's is a list of tokens with their scores, and the others map tokens to ids.
std::shared_ptr<const Vocabulary> read_vocabulary(Json tokens) {
  std::vector<Vocabulary::Entry> entries;
  std::vector<double> scores;
  if (tokens.is_array()) {
    for (const Json entry : tokens) {
      entries.push_back({entry.at(0), static_cast<TokenId>(entries.size())});
      scores.push_back(read_score(entry.at(1)));
    }
  } else {
    const simdjson::dom::object ids = tokens;
    entries.reserve(ids.size());
    for (const auto [token, id] : ids) entries.push_back({token, read_id(id)});
  }
  return std::make_shared<const Vocabulary>(entries, std::move(scores));
}

/// A merge is a list of two tokens, or in older files one string with a space between them.
std::vector<Merges::Rule> read_merges(simdjson::dom::array merges, const Vocabulary& vocabulary) {
  std::vector<Merges::Rule> rules;
  rules.reserve(merges.size());
  std::string joined;
  const auto add = [&](std::string_view left, std::string_view right) {
    joined.assign(left).append(right);
    rules.push_back({vocabulary.at(left), vocabulary.at(right), vocabulary.at(joined)});
  };
  for (const Json merge : merges) {
    if (merge.is_array()) {
      add(merge.at(0), merge.at(1));
    } else if (const std::string_view line = merge; !line.starts_with("#version")) {
      const auto space = line.find(' ');
      add(line.substr(0, space), line.substr(space + 1));
    }
  }
  return rules;
}

Model read_model(Json model, Lexicon lexicon) {
  auto& vocabulary = lexicon.vocabulary;
  if (member(model, "merges")) {
    return BytePairs(
        std::move(vocabulary), Merges(std::move(lexicon.merges)),
        {.unknown = std::optional<std::string>(string_member(model, "unk_token")),
         .fuse_unknown = flag(model, "fuse_unk"),
         .byte_fallback = flag(model, "byte_fallback"),
         .ignore_merges = flag(model, "ignore_merges"),
         .end_of_word = std::string(string_member(model, "end_of_word_suffix").value_or(""))});
  }
  if (!vocabulary->scores().empty()) {
    return Unigram(std::move(vocabulary), read_id(model["unk_id"]), flag(model, "byte_fallback"));
  }
  return WordPiece(std::move(vocabulary), model["unk_token"], model["continuing_subword_prefix"],
                   model["max_input_chars_per_word"]);
}

Lexicon read_lexicon(Json model) {
  Lexicon lexicon{read_vocabulary(model["vocab"])};
  if (const auto list = member(model, "merges")) {
    lexicon.merges = read_merges(*list, *lexicon.vocabulary);
  }
  return lexicon;
}

}  // namespace

Tokenizer parse_tokenizer(std::string_view json, std::optional<Lexicon> lexicon) {
  const JsonDocument document(json);
  const Json root = document.root();
  if (!lexicon) lexicon = read_lexicon(root["model"]);
  Tokenizer tokenizer;
  add_stages(root, tokenizer);
  tokenizer.vocabulary = lexicon->vocabulary;
  if (const auto list = member(root, "added_tokens")) add_added_tokens(*list, tokenizer);
  tokenizer.marks_subwords =
      !member(root["model"], "merges") &&
      !string_member(root["model"], "continuing_subword_prefix").value_or("").empty();
  tokenizer.model = read_model(root["model"], std::move(*lexicon));
  return tokenizer;
}

}  // namespace torchcdk::text
