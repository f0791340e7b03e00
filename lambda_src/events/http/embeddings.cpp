#include "events/http/embeddings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base64.h"
#include "core/json_text.h"
#include "core/stoppable.h"

namespace torchcdk::embeddings {
namespace {

/// Those of Jina, vLLM and Voyage.
constexpr auto other_embedders_options =
    std::to_array<peer::UnsupportedField>({{"task"},
                                           {"late_chunking", "false"},
                                           {"normalized", "true"},
                                           {"embedding_type", R"("float")"},
                                           {"add_special_tokens", "true"},
                                           {"output_dtype", R"("float")"}});

/// One text or a list of them, where a peer also takes token ids, which we do not.
peer::Texts texts_to_embed(Json body, std::string_view name) {
  const Json value = peer::required(body, name);
  if (value.is_string()) return {std::string_view(value)};
  if (!value.is_array()) throw wrong_kind(value, name, "a string or a list of strings");
  if (value.at(0).is_number() || value.at(0).at(0).is_number()) {
    throw bad_field(name,
                    "Got token ids, which may be another tokenizer's; send the text itself. "
                    "LangChain's OpenAIEmbeddings does so with check_embedding_ctx_length=False.");
  }
  return peer::as_texts(value, name);
}

void scale_to_unit(std::span<float> values) {
  const auto add_square = [](double sum, double value) { return sum + value * value; };
  const double length =
      std::max(std::sqrt(std::accumulate(values.begin(), values.end(), 0.0, add_square)), 1e-12);
  for (float& value : values) value = static_cast<float>(value / length);
}

/// Embeds each text as the call's options ask.
void embed_each(const peer::Call& call, std::string_view field, const peer::Texts& texts,
                const std::function<void(std::size_t, std::span<const float>)>& sink) {
  peer::refuse_unsupported(RequestFields(call.body), other_embedders_options);
  auto parameters = peer::passed_on(call, {"dimensions", "normalize", "encoding_format"});
  const auto dimensions = call.options().count("dimensions");
  const bool normalize = call.options().flag("normalize").value_or(true);
  peer::require_option(call.handler, "normalize", !normalize);
  if (call.handler.has_task()) parameters.push_back({"normalize", normalize});
  const auto fields = [&](std::size_t index) { return peer::Fields{{field, texts[index]}}; };
  peer::ask_each(
      call, texts.size(), fields, parameters, [&](std::size_t index, const Reply& reply) {
        const auto& name = call.handler.spec().outputs.front().name;
        const Tensor whole = peer::value_of<Tensor>(reply, name).to(DType::f32);
        const std::size_t width = dimensions.value_or(whole.size());
        if (width > whole.size()) {
          throw bad_field("dimensions",
                          "The model gives only " + std::to_string(whole.size()) + ".");
        }
        const auto kept = whole.values<float>().first(width);
        std::vector<float> values(kept.begin(), kept.end());
        if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
          call.context.model_failed = true;
          throw model_error("The model gave NaN or infinite values.");
        }
        if (normalize && (width < whole.size() || !call.handler.has_task())) scale_to_unit(values);
        sink(index, values);
      });
}

void append_floats(std::string& out, std::span<const float> values) {
  keep_to_deadline(values.size_bytes());
  out += '[';
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i > 0) out += ',';
    append_number(out, values[i]);
  }
  out += ']';
}

}  // namespace

std::string for_tei(const peer::Call& call, std::string_view field) {
  const auto texts = texts_to_embed(call.body, "inputs");
  std::string out = "[";
  embed_each(call, field, texts, [&](std::size_t index, std::span<const float> values) {
    if (index > 0) out += ',';
    append_floats(out, values);
    check_reply_size(out.size(), call.max_bytes);
  });
  return out + ']';
}

std::string for_openai(const peer::Call& call, std::string_view field) {
  const auto texts = texts_to_embed(call.body, "input");
  const auto model = openai::model_name(call);
  const auto format = call.options().text("encoding_format").value_or("float");
  if (format != "float" && format != "base64") {
    throw bad_field("encoding_format", R"(Expected "float" or "base64".)");
  }

  std::string out = R"({"object":"list","data":[)";
  const auto append = [&](std::size_t index, std::span<const float> values) {
    if (index > 0) out += ',';
    out += R"({"object":"embedding","index":)" + std::to_string(index) + R"(,"embedding":)";
    if (format == "float") {
      append_floats(out, values);
    } else {
      const auto* bytes = reinterpret_cast<const char*>(values.data());
      out += '"' + encode_base64({bytes, values.size_bytes()}) + '"';
    }
    out += '}';
    check_reply_size(out.size(), call.max_bytes);
  };
  embed_each(call, field, texts, append);
  const auto tokens = std::to_string(call.context.tokens);
  return out + R"(],"model":)" + model + R"(,"usage":{"prompt_tokens":)" + tokens +
         R"(,"total_tokens":)" + tokens + "}}";
}

std::string model_type(const Handler& handler) {
  const bool is_cls = handler.spec().outputs.front().pooling == Pooling::cls;
  return is_cls ? R"({"embedding":{"pooling":"cls"}})" : R"({"embedding":{"pooling":"mean"}})";
}

}  // namespace torchcdk::embeddings
