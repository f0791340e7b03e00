#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/stored/work.h"
#include "outputs/reply.h"

namespace torchcdk {

/// The most that one object or one result may take. Parsed JSON needs many times its text.
std::size_t max_object_bytes();

/// A message's or an object's content, which outlives its answer.
struct Body {
  std::string_view bytes;
  std::string_view content_type;
};

/// It may throw Error, which becomes that body's answer.
using BodySource = std::function<Body(std::size_t index)>;

Answer to_answer(const Outcome& outcome);

/// Hands the answer to each body to `sink`, in order. Single requests share forward passes.
void answer_bodies(const Work& work, std::size_t count, const BodySource& source,
                   const AnswerSink& sink);

/// For each message of an event, why it is not done; nothing once its results are stored.
using Failures = std::vector<std::optional<Error>>;

/// Stores the results of an event's messages many at a time, in groups that bound memory.
class ResultWriter {
 public:
  ResultWriter(const Errand& work, std::size_t messages) : work_(&work), failures_(messages) {}

  void store(std::size_t message, Location to, std::string json);
  void fail(std::size_t message, const Error& error) { failures_[message] = error; }
  /// Waits until each result has been stored or has failed.
  Failures finish() &&;

 private:
  void flush();

  const Errand* work_;
  Failures failures_;
  std::vector<Upload> uploads_;
  std::vector<std::size_t> owners_;
  std::size_t bytes_ = 0;
};

}  // namespace torchcdk
