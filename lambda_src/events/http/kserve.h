#pragma once

#include <string>
#include <string_view>

#include "events/http/routes.h"
#include "handler/models.h"

// KServe's v1 protocol, and v2, which Triton speaks too. Both only in JSON.
namespace torchcdk::kserve {

/// The replies to their GET routes.
std::string listing(const Models& models);
/// Of the server, if there is no `name`.
std::string ready(const Models& models, std::string_view name);
std::string metadata(const Handler& handler, std::string_view name);

/// v1's `:predict` and `:explain`.
std::string predict(const peer::Call& call);
std::string explain(const peer::Call& call);

/// v2's `infer`.
std::string infer(const peer::Call& call, std::string_view model);

HttpReply error_reply(const Error& error);
inline constexpr Dialect dialect{error_reply, LongTexts::refused};

}  // namespace torchcdk::kserve
