#pragma once

#include <memory>
#include <string>

#include "core/context.h"
#include "core/json.h"
#include "handler/models.h"
#include "storage/object_store.h"

namespace torchcdk {

/// Whether the event comes from SQS, S3 or a bulk job. Their answers go to a bucket.
bool is_stored_event(Json event);

/// Answers such events. The store is made when the first one comes.
class StoredEvents {
 public:
  explicit StoredEvents(Models& models) : models_(&models) {}

  /// The reply that the event's service expects. Throws Error to have the whole event retried.
  std::string answer(Json event, Context& context);

 private:
  ObjectStore& store();

  Models* models_;
  std::unique_ptr<ObjectStore> store_;
};

}  // namespace torchcdk
