#include "events/stored/objects.h"

#include <format>
#include <vector>

#include "core/ascii.h"
#include "events/media_type.h"
#include "events/stored/answers.h"

namespace torchcdk {
namespace {

constexpr std::size_t downloads_at_once = 32;

void check_size(std::uint64_t size) {
  if (size <= max_object_bytes()) return;
  throw too_large(
      std::format("The object has {} bytes, and this function reads at most {}. Split it, "
                  "or score its rows with a bulk job.",
                  size, max_object_bytes()));
}

/// How many of the first objects to hold in memory together.
std::size_t next_group(std::span<const ListedObject> objects) {
  std::uint64_t bytes = 0;
  std::size_t count = 0;
  for (; count < objects.size() && count < downloads_at_once; ++count) {
    if (objects[count].size <= max_object_bytes()) bytes += objects[count].size;
    if (bytes > max_object_bytes()) break;
  }
  return count;
}

Body body_of(const Downloaded& downloaded, std::string_view key) {
  if (const auto* error = std::get_if<Error>(&downloaded)) throw *error;
  const auto& object = std::get<Object>(downloaded);
  check_size(object.size);  // it may have been replaced since it was listed
  const std::string_view named = type_by_name(key);
  const bool use_own = named.empty() || named == bare_type(object.content_type);
  return {object.bytes, use_own ? std::string_view(object.content_type) : named};
}

void answer_group(const Work& work, std::span<const ListedObject> objects, std::span<Etag> answered,
                  const AnswerSink& sink) {
  std::vector<Download> downloads;
  std::vector<std::size_t> places;
  for (const ListedObject& object : objects) {
    places.push_back(downloads.size());
    if (object.size > max_object_bytes()) continue;
    downloads.push_back({.from = object.location, .length = max_object_bytes()});
  }
  const std::vector<Downloaded> downloaded = work.store.get(downloads, work.context.deadline);
  const auto source = [&](std::size_t index) {
    answered[index] = objects[index].etag;
    check_size(objects[index].size);
    const Downloaded& outcome = downloaded[places[index]];
    if (const auto* object = std::get_if<Object>(&outcome)) answered[index] = object->etag;
    return body_of(outcome, objects[index].location.key);
  };
  answer_bodies(work, objects.size(), source, sink);
}

}  // namespace

std::string_view type_by_name(std::string_view key) {
  const std::string name = lower_case(key);
  if (name.ends_with(".csv") || name.ends_with(".tsv")) return "text/csv";
  if (name.ends_with(".jsonl") || name.ends_with(".ndjson")) return "application/jsonlines";
  return "";
}

std::vector<Etag> answer_objects(const Work& work, std::span<const ListedObject> objects,
                                 const AnswerSink& sink) {
  std::vector<Etag> answered(objects.size());
  for (std::size_t first = 0; first < objects.size();) {
    const auto group = objects.subspan(first, next_group(objects.subspan(first)));
    answer_group(work, group, std::span(answered).subspan(first, group.size()),
                 [&](std::size_t index, Answer answer) { sink(first + index, std::move(answer)); });
    first += group.size();
  }
  return answered;
}

}  // namespace torchcdk
