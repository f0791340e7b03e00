#include "events/http/openai.h"

#include <format>

#include "core/base64.h"
#include "core/json_text.h"

namespace torchcdk::openai {

std::string embeddings(const peer::Call& call) {
  peer::require_task(call.handler.spec(), peer::Task::embedder);
  const auto texts = peer::texts_to_embed(call.body, "input");
  const auto model = peer::optional_text(call.body, "model").value_or(call.handler.manifest().name);
  const auto format = call.options().text("encoding_format").value_or("float");
  if (format != "float" && format != "base64") {
    throw peer::bad_field("encoding_format", R"(Expected "float" or "base64".)");
  }

  std::string out = R"({"object":"list","data":[)";
  const auto append = [&](std::size_t index, std::span<const float> values) {
    if (index > 0) out += ',';
    out += R"({"object":"embedding","index":)" + std::to_string(index) + R"(,"embedding":)";
    if (format == "float") {
      peer::append_floats(out, values);
    } else {
      const auto* bytes = reinterpret_cast<const char*>(values.data());
      out += '"' + encode_base64({bytes, values.size_bytes()}) + '"';
    }
    out += '}';
    check_reply_size(out.size(), call.max_bytes);
  };
  peer::embed_each(call, texts, append);
  out += std::format(R"(],"model":{0},"usage":{{"prompt_tokens":{1},"total_tokens":{1}}}}})",
                     json_string(model), call.context.tokens);
  return out;
}

HttpReply error_reply(const Error& error) {
  const int status = error.http_status();
  return {.status = status,
          .body = std::format(R"({{"error":{{"message":{},"type":"{}","param":null,"code":{}}}}})",
                              json_string(error.what()),
                              status < 500 ? "invalid_request_error" : "server_error",
                              status == 401 ? R"("invalid_api_key")" : "null")};
}

}  // namespace torchcdk::openai
