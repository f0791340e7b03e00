#pragma once

#include <cstddef>
#include <functional>

#include "core/context.h"
#include "handler/handler.h"

namespace torchcdk {

/// Answers one request, adding its stage times to `context`. Throws only Error.
Reply predict(Handler& handler, const Request& request, Context& context);

/// Gives request `index`, which need only stay valid until the next call, with a higher index.
/// It may throw Error.
using RequestSource = std::function<Request(std::size_t index)>;
using OutcomeSink = std::function<void(std::size_t index, Outcome outcome)>;

/// Answers `count` requests and hands each outcome to `sink`, in order; a bad one fails alone.
/// Rows of one shape share a forward pass where the manifest allows it, in chunks that bound
/// memory. Items that the deadline leaves no time for end as `timeout` errors.
void predict_batch(Handler& handler, std::size_t count, const RequestSource& source,
                   const OutcomeSink& sink, Context& context);

}  // namespace torchcdk
