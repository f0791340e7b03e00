#include "events/stored/queue.h"

#include <format>
#include <set>

#include "core/ascii.h"
#include "core/json_text.h"
#include "core/log.h"
#include "events/envelopes.h"
#include "events/model_field.h"
#include "events/stored/answers.h"
#include "events/stored/bucket.h"
#include "events/stored/fields.h"

namespace torchcdk {
namespace {

struct QueuedMessage {
  std::string id;
  std::string_view body;
  std::uint64_t attempt = 1;
  std::string_view group;
  std::optional<std::string> enclosed;  ///< what SNS or EventBridge put in the body

  [[nodiscard]] std::string_view content() const { return enclosed ? *enclosed : body; }
};

QueuedMessage message_of(Json record) {
  QueuedMessage message{text_field(record, "messageId"),
                        string_member(record, "body").value_or("")};
  if (const auto attributes = member(record, "attributes")) {
    const auto count = string_member(*attributes, "ApproximateReceiveCount").value_or("1");
    message.attempt = parse_number<std::uint64_t>(count).value_or(1);
    message.group = string_member(*attributes, "MessageGroupId").value_or("");
  }
  message.enclosed = enclosed_request(message.body);
  return message;
}

using ChosenModel = std::variant<Handler*, Error>;

ChosenModel model_for(const Errand& work, const QueuedMessage& message, const StoredRoute& route) {
  try {
    if (work.models.listed().size() < 2 || !route.model.empty()) {
      return &work.models.open(route.model, work.context);
    }
    return &Address::of(message.content()).open(work.models, work.context);
  } catch (...) {
    return current_error();
  }
}

/// Messages for one model that follow each other share its forward passes.
void answer_messages(const Errand& work, std::span<const QueuedMessage> messages,
                     const StoredRoute& route, const AnswerSink& sink) {
  std::vector<ChosenModel> models;
  for (const QueuedMessage& message : messages) models.push_back(model_for(work, message, route));
  const auto handler_of = [&](std::size_t index) {
    const auto* chosen = std::get_if<Handler*>(&models[index]);
    return chosen != nullptr ? *chosen : nullptr;
  };
  for (std::size_t first = 0, end = 1; first < messages.size(); first = end++) {
    Handler* handler = handler_of(first);
    if (handler == nullptr) {
      sink(first, std::get<Error>(models[first]));
      continue;
    }
    while (end < messages.size() && handler_of(end) == handler) ++end;
    const auto source = [&](std::size_t index) {
      const QueuedMessage& message = messages[first + index];
      return Body{message.content(), message.enclosed ? "" : "application/json"};
    };
    answer_bodies({work, *handler}, end - first, source, [&](std::size_t index, Answer answer) {
      sink(first + index, std::move(answer));
    });
  }
}

Location result_of(const QueuedMessage& message, const StoredRoute& route) {
  return route.results + (message.id + ".json");
}

Failures answer_in_any_order(const Errand& work, std::span<const QueuedMessage> messages,
                             const StoredRoute& route) {
  ResultWriter writer(work, messages.size());
  answer_messages(work, messages, route, [&](std::size_t index, Answer answer) {
    if (auto* reply = std::get_if<std::string>(&answer)) {
      writer.store(index, result_of(messages[index], route), std::move(*reply));
    } else {
      writer.fail(index, std::get<Error>(answer));
    }
  });
  return std::move(writer).finish();
}

/// Stores the results one after another, and none after a failure, as Lambda's guide asks. But
/// waiting uses up a message's attempts, and must not make it a dead letter. So a message on its
/// last attempt holds nothing back, and waits only for its own group.
Failures answer_in_order(const Errand& work, std::span<const QueuedMessage> messages,
                         const StoredRoute& route) {
  Failures failures(messages.size());
  std::optional<Error> held_back;
  std::set<std::string_view> waiting_groups;
  answer_messages(work, messages, route, [&](std::size_t index, Answer answer) {
    const QueuedMessage& message = messages[index];
    const bool comes_again = !route.is_last(message.attempt);
    if (held_back && (comes_again || waiting_groups.contains(message.group))) {
      failures[index] = held_back;
      waiting_groups.insert(message.group);
      return;
    }
    try {
      if (const auto* error = std::get_if<Error>(&answer)) throw *error;
      work.store.put_one({result_of(message, route), std::get<std::string>(std::move(answer))},
                         work.deadline);
    } catch (const Error& error) {
      failures[index] = error;
      if (comes_again) {
        waiting_groups.insert(message.group);
        held_back = Error(error.kind(), "It waits for message " + message.id + ", which failed.");
      }
    }
  });
  return failures;
}

Failures answer_by_route(const Errand& work, std::span<const QueuedMessage> messages,
                         const Routes& routes, const StoredRoute& route) {
  if (route.source) {
    std::vector<std::string_view> events;
    events.reserve(messages.size());
    for (const QueuedMessage& message : messages) events.push_back(message.content());
    return answer_notifications(work, events, routes, &route);
  }
  return route.queue.ends_with(".fifo") ? answer_in_order(work, messages, route)
                                        : answer_in_any_order(work, messages, route);
}

void log_failure(const QueuedMessage& message, const Error& error) {
  log_object(
      std::format(
          R"({{"level":"ERROR","messageId":{},"attempt":{},"errorType":{},"errorMessage":{}}})",
          json_string(message.id), message.attempt, json_string(error.type()),
          json_string(error.what())),
      LogLevel::error);
}

/// Gives each message that is about to be a dead letter its error as its result, so that nobody
/// waits for one for ever. An earlier delivery may have been answered, and that answer stays.
void store_last_errors(const Errand& work, std::span<const QueuedMessage> messages,
                       const Failures& failures, const Routes& routes, const StoredRoute& route) {
  std::vector<Upload> uploads;
  std::vector<const QueuedMessage*> owners;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const QueuedMessage& message = messages[i];
    const std::optional<Error>& failure = failures[i];
    if (!failure || !route.is_last(message.attempt)) continue;
    const auto results = route.source ? results_of_notification(message.content(), routes, route)
                                      : std::vector{result_of(message, route)};
    for (const Location& result : results) {
      uploads.push_back({.to = result, .bytes = failure->to_json(), .only_if_absent = true});
      owners.push_back(&message);
    }
  }
  const Failures unstored = work.store.put(std::move(uploads), work.deadline);
  for (std::size_t i = 0; i < unstored.size(); ++i) {
    if (const auto& error = unstored[i]) log_failure(*owners[i], *error);
  }
}

}  // namespace

std::string answer_queue(const Errand& work, Json event, const Routes& routes) {
  const simdjson::dom::array records = list_field(event, "Records");
  std::vector<QueuedMessage> messages;
  for (const Json record : records) messages.push_back(message_of(record));
  // Lambda fills a batch from one queue.
  const StoredRoute& route = routes.of_queue(text_field(*records.begin(), "eventSourceARN"));
  const Failures failures = answer_by_route(work, messages, routes, route);

  std::string listed;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (!failures[i]) continue;
    log_failure(messages[i], *failures[i]);
    if (!listed.empty()) listed += ',';
    listed += R"({"itemIdentifier":)" + json_string(messages[i].id) + "}";
  }
  store_last_errors(work, messages, failures, routes, route);
  return R"({"batchItemFailures":[)" + listed + "]}";
}

}  // namespace torchcdk
