#pragma once

#include <string>
#include <string_view>

#include "events/http/event.h"
#include "events/http/routes.h"
#include "events/http/text_tasks.h"

// KServe's v1 protocol, and v2, which Triton speaks too. Both only in JSON.
namespace torchcdk::kserve {

/// The reply to any of their GET routes.
std::string status(const Handler& handler, const HttpRoute& route);

/// v1's `:predict` and `:explain`.
std::string predict(const peer::Call& call);
std::string explain(const peer::Call& call);

/// v2's `infer`.
std::string infer(const peer::Call& call, std::string_view model);

HttpReply error_reply(const Error& error);

}  // namespace torchcdk::kserve
