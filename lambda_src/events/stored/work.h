#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <variant>

#include "core/context.h"
#include "core/error.h"
#include "handler/models.h"
#include "storage/object_store.h"

namespace torchcdk {

/// What answering one stored event draws on.
struct Errand {
  Models& models;
  ObjectStore& store;
  Context& context;   ///< its deadline is the model's, which leaves time to store the answers
  Deadline deadline;  ///< the store's, which leaves time to reply
};

/// The same, with the model that is to answer.
struct Work : Errand {
  Handler& handler;
};

/// Throws as `Models::open` does.
inline Work work_for(const Errand& errand, std::string_view model) {
  return {errand, errand.models.open(model, errand.context)};
}

/// A reply as JSON text, or why there is none.
using Answer = std::variant<std::string, Error>;
using AnswerSink = std::function<void(std::size_t index, Answer answer)>;

/// Whether the same input might succeed if it were tried again.
inline bool is_transient(const Error& error) {
  return error.kind() == ErrorKind::timeout || error.kind() == ErrorKind::storage_error;
}

}  // namespace torchcdk
