#pragma once

#include "core/context.h"
#include "handler/handler.h"

namespace torchcdk {

/// Integrated gradients from a zero baseline: `target`, `shape`, `attributions` and `delta`.
/// A JSON request may carry `target` and `steps`. Throws only Error.
Reply explain(Handler& handler, const Request& request, Context& context);

/// The JSON of an explanation's fields. Throws `too_large`, with advice that suits one.
std::string explanation_text(const Reply& fields, std::size_t max_bytes);

}  // namespace torchcdk
