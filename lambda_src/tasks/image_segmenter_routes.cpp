#include "core/base64.h"
#include "events/http/task_routes.h"

namespace torchcdk::image_segmenter {
namespace {

bool suits(const Handler& handler) {
  const auto& outputs = handler.spec().outputs;
  return handler.has_task() && !outputs.empty() && outputs.front().name == "mask";
}

/// Rows of `[class, probability]`, which the task gives on that route in place of a mask.
std::optional<ReplyField> positions(const Reply& reply) {
  return reply.at(0).name == "positions" ? std::optional(reply.front()) : std::nullopt;
}

std::string mask_file(const Reply& reply) {
  return decode_base64(peer::value_of<std::string>(reply, "mask"));
}

}  // namespace

TaskRoutes routes() { return {.suits = suits, .for_torchserve = positions, .png = mask_file}; }

}  // namespace torchcdk::image_segmenter
