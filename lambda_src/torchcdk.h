// All that a main.cpp needs, but for the decoders and the engines' own tensor types.
#pragma once

#include <functional>
#include <memory>

#include "core/environment.h"
#include "core/error.h"
#include "core/log.h"
#include "handler/handler.h"
#include "handler/plan.h"

namespace torchcdk {

/// Makes the handler, then answers Lambda's invocations until the sandbox ends.
/// Whatever `make_handler` throws is posted as an init error. Gives the exit status.
int run(const std::function<std::unique_ptr<Handler>()>& make_handler);
/// The same for several models. One that does not load fails only its own requests.
int run(const std::function<Models()>& list_models);

}  // namespace torchcdk
