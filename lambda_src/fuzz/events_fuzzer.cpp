#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "core/ascii.h"
#include "core/base64.h"
#include "core/json_text.h"
#include "events/http/http.h"
#include "tests/events/http/text_rig.h"
#include "tests/fakes.h"

namespace {

using namespace torchcdk;

/// Whatever the event holds, the reply is JSON with a status.
void answer(Handler& handler, Json event) {
  Context context;
  Models models(handler);
  const JsonDocument reply(answer_http(models, event, context));
  if (!member(reply.root(), "statusCode")) std::abort();
}

/// The lines of `text` are the path, Content-Type, Accept and then the body.
std::string as_event(std::string_view text) {
  std::string event = R"({"requestContext":{"http":{"method":"POST"}},"rawPath":)";
  event += json_string(take_until(text, '\n'));
  event += R"(,"headers":{"content-type":)" + json_string(take_until(text, '\n'));
  event += R"(,"accept":)" + json_string(take_until(text, '\n'));
  return event + R"(},"isBase64Encoded":true,"body":")" + encode_base64(text) + "\"}";
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static std::array handlers = {
      Handler(fakes::echo_spec()),
      Handler(fakes::echo_spec({.name = "data", .encoding = Encoding::base64, .shape = {-1}})),
      text_rig::embedder(),
      text_rig::classifier(),
      text_rig::reranker(),
      text_rig::entity_finder(),
      text_rig::parrot("text_generator"),
      text_rig::parrot("speech_recognizer"),
      text_rig::answerer()};
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::optional<JsonDocument> event;
  try {
    event.emplace(text);
  } catch (const Error&) {
    event.emplace(as_event(text));
  }
  if (!is_http_event(event->root())) return 0;
  ::setenv("TORCHCDK_PUBLIC", "1", 1);
  for (auto& handler : handlers) answer(handler, event->root());

  // Once more, behind the key "abc".
  ::setenv("TORCHCDK_KEY_HASHES",
           "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", 1);
  answer(handlers.back(), event->root());
  ::unsetenv("TORCHCDK_KEY_HASHES");
  return 0;
}
