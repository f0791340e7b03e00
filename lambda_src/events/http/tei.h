#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "events/http/task_routes.h"

// What the tasks share of the protocol of Hugging Face's text-embeddings-inference.
namespace torchcdk::tei {

HttpReply error_reply(const Error& error);
inline constexpr Dialect dialect{error_reply, LongTexts::counted};

std::string info(const Handler& handler);
/// The `model_type` of a model with labels.
std::string labelled_type(std::string_view kind, std::span<const std::string> labels);

/// One item of /predict.
struct Sequence {
  std::string_view text;
  std::optional<std::string_view> pair;
};

/// The reply to /predict. `fields` makes the task's request, and `classes` reads its reply.
std::string predict(const peer::Call& call, const peer::Fields& parameters,
                    const std::function<peer::Fields(const Sequence&)>& fields,
                    const std::function<Classes(const Reply&)>& classes);

/// `[{"score", "label"}]`
std::string predictions(const Classes& classes);

}  // namespace torchcdk::tei
