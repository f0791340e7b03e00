#include "core/base64.h"
#include "events/http/task_routes.h"

namespace torchcdk::image_maker {
namespace {

/// The first field that begins as such a file does in base64. A hook may have renamed it.
std::string first_file(const Reply& reply, std::string_view start) {
  for (const ReplyField& field : reply) {
    const auto* text = std::get_if<std::string>(&field.value);
    if (text != nullptr && text->starts_with(start)) return decode_base64(*text);
  }
  throw model_error("The handler's reply lacks the picture that the Accept header asks for.");
}

}  // namespace

TaskRoutes routes() {
  return {.png = [](const Reply& reply) { return first_file(reply, "iVBORw0KGg"); },
          .jpeg = [](const Reply& reply) { return first_file(reply, "/9j/"); }};
}

}  // namespace torchcdk::image_maker
