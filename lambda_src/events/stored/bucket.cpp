#include "events/stored/bucket.h"

#include <format>
#include <map>

#include "core/ascii.h"
#include "core/json_text.h"
#include "core/log.h"
#include "events/stored/fields.h"
#include "events/stored/objects.h"

namespace torchcdk {
namespace {

/// How often one invocation answers a key that keeps being overwritten.
constexpr int most_rounds = 3;

/// An object that is yet to be answered, for the event of that index.
struct Pending {
  std::size_t event;
  ListedObject object;
  Location result;
};

/// The new objects that one S3 event tells of, less folders. Throws `invalid_input`.
std::vector<ListedObject> new_objects(Json event) {
  if (is_s3_test_event(event)) return {};
  std::vector<ListedObject> objects;
  for (const Json record : list_field(event, "Records")) {
    if (!text_field(record, "eventName").starts_with("ObjectCreated:")) continue;
    const Json s3 = object_field(record, "s3");
    const Json object = object_field(s3, "object");
    ListedObject listed{
        {text_field(object_field(s3, "bucket"), "name"), form_decoded(text_field(object, "key"))},
        count_field(object, "size")};
    // An event leaves out the quotes that the header has.
    if (const auto etag = string_member(object, "eTag")) listed.etag = std::format("\"{}\"", *etag);
    if (!listed.is_folder()) objects.push_back(std::move(listed));
  }
  return objects;
}

Location result_of_object(const ListedObject& object, const StoredRoute& route) {
  return route.results + (object.location.key + ".json");
}

void log_skipped_result(const Location& object) {
  log_object(R"({"level":"WARN","message":"Skipped an object that lies among this function's )"
             R"(own results.","object":)" +
                 json_string(object.uri()) + "}",
             LogLevel::warn);
}

/// Gives the version of each object whose result was stored.
std::vector<Etag> store_results(const Work& work, std::span<const Pending> pending,
                                Failures& failures) {
  std::vector<ListedObject> objects;
  objects.reserve(pending.size());
  for (const Pending& one : pending) objects.push_back(one.object);

  ResultWriter writer(work, pending.size());
  auto answered = answer_objects(work, objects, [&](std::size_t index, Answer answer) {
    const Error* error = std::get_if<Error>(&answer);
    if (error == nullptr) {
      writer.store(index, pending[index].result, std::get<std::string>(std::move(answer)));
    } else if (is_transient(*error)) {
      writer.fail(index, *error);
    } else {
      writer.store(index, pending[index].result, error->to_json());
    }
  });
  const Failures unstored = std::move(writer).finish();
  for (std::size_t i = 0; i < pending.size(); ++i) {
    if (!unstored[i]) continue;
    failures[pending[i].event] = unstored[i];
    answered[i].reset();
  }
  return answered;
}

/// Those that are no longer at the version whose result was stored. That result may have replaced
/// the newer version's, from another invocation. As every writer looks after it has written,
/// whichever writes last has either answered the newest version or goes on to.
std::vector<Pending> overwritten(const Errand& work, std::span<const Pending> pending,
                                 std::span<const Etag> stored, Failures& failures) {
  std::vector<Download> looks;
  std::vector<std::size_t> owners;
  for (std::size_t i = 0; i < pending.size(); ++i) {
    if (!stored[i]) continue;
    looks.push_back({.from = pending[i].object.location, .may_be_gone = true});
    owners.push_back(i);
  }
  const std::vector<Downloaded> seen = work.store.get(looks, work.deadline);
  std::vector<Pending> again;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const Pending& one = pending[owners[i]];
    const auto* now = std::get_if<Object>(&seen[i]);
    if (now == nullptr) {
      failures[one.event] = std::get<Error>(seen[i]);
    } else if (!now->is_gone && now->etag != stored[owners[i]]) {
      again.push_back({one.event, {one.object.location, now->size, now->etag}, one.result});
    }
  }
  return again;
}

void answer_pending(const Work& work, std::vector<Pending> pending, Failures& failures) {
  for (int round = 0; round < most_rounds && !pending.empty(); ++round) {
    const std::vector<Etag> stored = store_results(work, pending, failures);
    pending = overwritten(work, pending, stored, failures);
  }
  for (const Pending& one : pending) {
    failures[one.event] = Error(ErrorKind::storage_error,
                                one.object.location.uri() + " changed each time it was answered.");
  }
}

}  // namespace

bool is_s3_test_event(Json event) {
  return string_member(event, "Event") == "s3:TestEvent" &&
         string_member(event, "Service") == "Amazon S3";
}

Failures answer_notifications(const Errand& work, std::span<const std::string_view> events,
                              const Routes& routes, const StoredRoute* route) {
  Failures failures(events.size());
  std::map<std::string_view, std::vector<Pending>> by_model;
  for (std::size_t i = 0; i < events.size(); ++i) {
    try {
      const JsonDocument event(events[i]);
      for (const ListedObject& object : new_objects(event.root())) {
        if (routes.is_result(object.location)) {
          log_skipped_result(object.location);
          continue;
        }
        const StoredRoute& taken = route != nullptr ? *route : routes.of_object(object.location);
        by_model[taken.model].push_back({i, object, result_of_object(object, taken)});
      }
    } catch (const Error& error) {
      failures[i] = error;
    }
  }

  for (const auto& [model, pending] : by_model) {
    try {
      answer_pending(work_for(work, model), pending, failures);
    } catch (const Error& error) {
      for (const Pending& one : pending) failures[one.event] = error;
    }
  }
  return failures;
}

std::vector<Location> results_of_notification(std::string_view event, const Routes& routes,
                                              const StoredRoute& route) try {
  const JsonDocument document(event);
  std::vector<Location> results;
  for (const ListedObject& object : new_objects(document.root())) {
    if (!routes.is_result(object.location)) results.push_back(result_of_object(object, route));
  }
  return results;
} catch (const Error&) {
  return {};
}

}  // namespace torchcdk
