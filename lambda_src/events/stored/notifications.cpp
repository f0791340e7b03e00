#include "events/stored/notifications.h"

#include <format>

#include "core/ascii.h"
#include "events/stored/fields.h"

namespace torchcdk {

bool is_s3_test_event(Json event) {
  return string_member(event, "Event") == "s3:TestEvent" &&
         string_member(event, "Service") == "Amazon S3";
}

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

}  // namespace torchcdk
