#include "events/dispatch.h"

#include "core/limits.h"
#include "events/direct.h"
#include "events/http/http.h"
#include "events/http/keys.h"

namespace torchcdk {

std::string Dispatcher::answer(std::string_view payload, Context& context) {
  const auto document = [&] {
    const StageTimer timer(context.preprocess);
    return JsonDocument(payload);
  }();
  const Json event = document.root();
  if (is_http_event(event)) return answer_http(*handler_, event, context);
  refuse_unguarded_door(event);
  if (is_stored_event(event)) return stored_.answer(event, context);
  return answer_direct(*handler_, event, context, limits::reply_bytes);
}

}  // namespace torchcdk
