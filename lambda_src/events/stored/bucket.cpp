#include "events/stored/bucket.h"

#include "core/ascii.h"
#include "core/json_text.h"
#include "core/log.h"
#include "events/stored/fields.h"
#include "events/stored/objects.h"

namespace torchcdk {
namespace {

/// The objects that one S3 event asks to have answered.
std::vector<ListedObject> new_objects(Json event, const Routes& routes) {
  if (is_s3_test_event(event)) return {};
  std::vector<ListedObject> objects;
  for (const Json record : list_field(event, "Records")) {
    if (!text_field(record, "eventName").starts_with("ObjectCreated:")) continue;
    const Json s3 = object_field(record, "s3");
    const Json object = object_field(s3, "object");
    ListedObject listed{
        {text_field(object_field(s3, "bucket"), "name"), form_decoded(text_field(object, "key"))},
        count_field(object, "size")};
    if (routes.is_result(listed.location)) {
      log_object(R"({"level":"WARN","message":"Skipped an object that lies among this function's )"
                 R"(own results.","object":)" +
                     json_string(listed.location.uri()) + "}",
                 LogLevel::warn);
    } else if (!listed.is_folder()) {
      objects.push_back(std::move(listed));
    }
  }
  return objects;
}

}  // namespace

bool is_s3_test_event(Json event) {
  return string_member(event, "Event") == "s3:TestEvent" &&
         string_member(event, "Service") == "Amazon S3";
}

Failures answer_notifications(const Work& work, std::span<const std::string_view> events,
                              const Routes& routes, const StoredRoute* route) {
  struct Destination {
    std::size_t event;
    Location result;
  };
  ResultWriter writer(work, events.size());
  std::vector<ListedObject> objects;
  std::vector<Destination> destinations;
  for (std::size_t i = 0; i < events.size(); ++i) {
    try {
      const JsonDocument event(events[i]);
      for (ListedObject& object : new_objects(event.root(), routes)) {
        const StoredRoute& taken = route != nullptr ? *route : routes.of_object(object.location);
        destinations.push_back({i, taken.results + (object.location.key + ".json")});
        objects.push_back(std::move(object));
      }
    } catch (const Error& error) {
      writer.fail(i, error);
    }
  }

  answer_objects(work, objects, [&](std::size_t index, Answer answer) {
    const auto& [event, result] = destinations[index];
    const Error* error = std::get_if<Error>(&answer);
    if (error == nullptr) {
      writer.store(event, result, std::get<std::string>(std::move(answer)));
    } else if (is_transient(*error)) {
      writer.fail(event, *error);
    } else {
      writer.store(event, result, error->to_json());
    }
  });
  return std::move(writer).finish();
}

}  // namespace torchcdk
