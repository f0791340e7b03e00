#pragma once

#include <string>
#include <string_view>

#include "events/http/routes.h"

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
inline constexpr Dialect dialect{error_reply, LongTexts::refused};

}  // namespace torchcdk::kserve
