#include "events/stored/stored.h"

#include <algorithm>

#include "core/environment.h"
#include "events/envelopes.h"
#include "events/stored/bucket.h"
#include "events/stored/bulk.h"
#include "events/stored/queue.h"

namespace torchcdk {
namespace {

/// The `eventSource` of the event's first record.
std::optional<std::string_view> source_of(Json event) {
  const auto first = first_of_records(event);
  return first ? string_member(*first, "eventSource") : std::nullopt;
}

/// The time that lies `share` of what is left before the deadline, but at most `most` before it.
Deadline ahead_of(const Context& context, double share, Milliseconds most) {
  const auto margin = std::clamp(context.time_left() * share, Milliseconds::zero(), most);
  return context.deadline - std::chrono::duration_cast<Deadline::duration>(margin);
}

/// S3 invokes a function without waiting for it, so only a function error brings a retry.
std::string answer_s3(const Errand& work, Json event, const Routes& routes) {
  const std::string text = simdjson::minify(event);
  const std::string_view events[] = {text};
  if (const auto failure = answer_notifications(work, events, routes, nullptr).front()) {
    throw Error(*failure);
  }
  return "{}";
}

}  // namespace

bool is_stored_event(Json event) {
  const auto source = source_of(event);
  return source == "aws:sqs" || source == "aws:s3" || is_s3_test_event(event) ||
         is_bulk_event(event);
}

std::string StoredEvents::answer(Json event, Context& context) {
  if (is_s3_test_event(event)) return "{}";

  const Deadline store_deadline = ahead_of(context, 0.05, Milliseconds(250));
  context.deadline = ahead_of(context, 0.25, Milliseconds(5000));
  context.retries_late_items = true;
  const Errand work{*models_, store(), context, store_deadline};
  if (is_bulk_event(event)) return answer_bulk(work, event);

  const Routes routes(variable("TORCHCDK_ROUTES").value_or("[]"));
  return source_of(event) == "aws:sqs" ? answer_queue(work, event, routes)
                                       : answer_s3(work, event, routes);
}

ObjectStore& StoredEvents::store() {
  if (models_->store() == nullptr) {
    throw Error(ErrorKind::storage_error,
                "This function has no S3 client to store the event's results with. Make it with "
                "TorchFunction(..., s3_client=True).");
  }
  if (!store_) store_ = models_->store()();
  return *store_;
}

}  // namespace torchcdk
