#pragma once

#include <string>
#include <string_view>

#include "core/context.h"
#include "events/http/responder.h"
#include "events/stored/stored.h"
#include "handler/models.h"

namespace torchcdk {

/// Tells the kinds of event apart by their own marks, and hands each to the code for it.
class Dispatcher {
 public:
  explicit Dispatcher(Models& models) : models_(&models), stored_(models) {}

  /// The reply to one invocation's payload. Whatever it throws fails that invocation alone.
  /// `stream` is as `answer_http` takes it.
  std::string answer(std::string_view payload, Context& context, const ResponseStream& stream = {});

 private:
  Models* models_;
  StoredEvents stored_;
};

}  // namespace torchcdk
