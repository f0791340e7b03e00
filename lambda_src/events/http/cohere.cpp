#include "events/http/cohere.h"

#include <algorithm>
#include <format>
#include <set>
#include <vector>

#include "core/json_text.h"
#include "core/stoppable.h"

namespace torchcdk::cohere {
namespace {

peer::Texts rank_fields(const RequestOptions& options) {
  const auto named = options.find("rank_fields");
  if (!named) return {"text"};
  auto fields = peer::as_texts(*named, "rank_fields");
  // Each repeat would copy a field again, so a small request could fill the memory.
  if (std::set(fields.begin(), fields.end()).size() < fields.size()) {
    throw peer::bad_field("rank_fields", "It names a field twice.");
  }
  return fields;
}

/// The document itself, or an object's `fields`, one to a line.
std::string text_to_rank(Json document, const peer::Texts& fields, std::size_t index) {
  const auto name = std::format("documents[{}]", index);
  if (!document.is_object()) return std::string(peer::as_text(document, name));
  std::string text;
  for (const auto field : fields) {
    keep_to_deadline(simdjson::dom::object(document).size());
    const auto value = string_member(document, field);
    if (!value)
      throw peer::bad_field(name, R"(It needs "text", or each of "rank_fields", as a string.)");
    text += *value;
    text += '\n';
  }
  text.pop_back();
  return text;
}

/// To pass over these would give scores other than the ones that were asked for.
void refuse_what_we_lack(const peer::Call& call) {
  const std::size_t limit = call.handler.spec().inputs.front().most_tokens;
  if (call.options().count("max_tokens_per_doc").value_or(limit) < limit) {
    throw peer::bad_field(
        "max_tokens_per_doc",
        std::format("The function cuts at {} tokens and no sooner. Shorten the documents, or lower "
                    "max_length in its settings.",
                    limit));
  }
  const auto spans = call.options().find("relevant_spans");
  if (spans && string_member(*spans, "mode") != "disabled") {
    throw peer::bad_field("relevant_spans", "The model scores whole documents only.");
  }
}

}  // namespace

std::string rerank(const peer::Call& call, int version) {
  peer::require_task(call.handler.spec(), peer::Task::reranker);
  const auto parameters =
      peer::passed_on(call, {"top_n", "return_documents", "rank_fields", "max_tokens_per_doc",
                             "max_chunks_per_doc", "relevant_spans"});
  refuse_what_we_lack(call);
  const auto query = peer::text(call.body, "query");
  const auto top_n = call.options().count("top_n");
  const bool wants_chunks = call.options().count("max_chunks_per_doc").value_or(1) > 1;
  const bool returns_documents = call.options().flag("return_documents").value_or(false);
  const auto fields = rank_fields(call.options());

  std::vector<Json> documents;
  std::vector<std::string> texts;
  for (const Json document : peer::as_list(peer::required(call.body, "documents"), "documents")) {
    documents.push_back(document);
    texts.push_back(text_to_rank(document, fields, texts.size()));
  }
  const auto request = peer::rank_request(query, {texts.begin(), texts.end()}, false, parameters);
  auto ranks = peer::ranks_of(peer::ask(call, request), texts.size());
  if (wants_chunks && call.context.cut_texts > 0) {
    throw peer::bad_field("max_chunks_per_doc",
                          "A document is too long, and the function can cut it but not split it. "
                          "Split it yourself, or leave this out.");
  }
  ranks.resize(std::min(ranks.size(), top_n.value_or(ranks.size())));

  std::string results;
  for (const auto [index, score] : ranks) {
    results += results.empty() ? "{" : ",{";
    if (returns_documents) {
      const auto sent = simdjson::minify(documents[index]);
      results += R"("document":)" +
                 (documents[index].is_object() ? sent : R"({"text":)" + sent + "}") + ",";
    }
    results += R"("index":)" + std::to_string(index) + R"(,"relevance_score":)";
    append_number(results, score);
    results += '}';
    check_writing(results.size(), call.max_bytes);
  }
  return std::format(R"({{"id":{},"results":[{}],"meta":{{"api_version":{{"version":"{}"}},)"
                     R"("tokens":{{"input_tokens":{}}}}}}})",
                     json_string(call.context.request_id), results, version, call.context.tokens);
}

HttpReply error_reply(const Error& error) {
  return {.status = error.http_status(),
          .body = R"({"message":)" + json_string(error.what()) + "}"};
}

}  // namespace torchcdk::cohere
