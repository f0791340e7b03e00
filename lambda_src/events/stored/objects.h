#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/stored/work.h"

namespace torchcdk {

/// Tells an object's versions apart. Nothing if it is not known.
using Etag = std::optional<std::string>;

/// An object as a notification or a listing tells of it.
struct ListedObject {
  Location location;
  std::uint64_t size = 0;
  Etag etag;

  /// The S3 console makes such an object for each folder.
  [[nodiscard]] bool is_folder() const { return size == 0 && location.key.ends_with('/'); }
};

/// The content type of a CSV or JSON Lines file, by its name; else "". Most uploaders give these
/// no type, and their content alone can pass for plain text or a single request.
std::string_view type_by_name(std::string_view key);

/// Downloads the objects and hands each one's answer to `sink`, in order. Gives the version that
/// each answer is of, which for an object that was not read is the listed one.
std::vector<Etag> answer_objects(const Work& work, std::span<const ListedObject> objects,
                                 const AnswerSink& sink);

}  // namespace torchcdk
