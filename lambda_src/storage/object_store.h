#pragma once

#include <bits/chrono.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/error.h"

namespace torchcdk {

using Deadline = std::chrono::system_clock::time_point;

/// An object, or with a prefix as its key, all the objects under it.
struct Location {
  std::string bucket;
  std::string key;

  [[nodiscard]] std::string uri() const { return "s3://" + bucket + "/" + key; }
  [[nodiscard]] Location operator+(const std::string& rest) const { return {bucket, key + rest}; }
  [[nodiscard]] bool holds(const Location& object) const {
    return bucket == object.bucket && object.key.starts_with(key);
  }
};

/// Asks for at most `length` bytes, so that no object can take more memory than was planned.
struct Download {
  Location from;
  std::uint64_t offset = 0;
  std::uint64_t length = 1;
  std::string etag;          ///< if given, the download fails once the object has been replaced
  bool may_be_gone = false;  ///< a missing object is then no error
};

struct Object {
  std::string bytes;
  std::uint64_t size = 0;  ///< of the whole object, of which `bytes` may be a part
  std::string content_type;
  std::string etag;
  bool is_gone = false;
};

struct Upload {
  Location to;
  std::string bytes;
  std::string content_type = "application/json";
  bool only_if_absent = false;  ///< an object that is there already then stays, with no error
};

using Downloaded = std::variant<Object, Error>;

/// Moves many objects at once. Each fails alone, with a `storage_error`, and none outlasts the
/// deadline. Outcomes come in the order asked for.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  virtual std::vector<Downloaded> get(const std::vector<Download>& downloads,
                                      Deadline deadline) = 0;
  virtual std::vector<std::optional<Error>> put(std::vector<Upload> uploads, Deadline deadline) = 0;

  /// Throws if the download fails.
  Object get_one(const Download& download, Deadline deadline) {
    Downloaded outcome = std::move(get({download}, deadline).front());
    if (const auto* error = std::get_if<Error>(&outcome)) throw *error;
    return std::get<Object>(std::move(outcome));
  }

  /// Throws if the upload fails.
  void put_one(Upload upload, Deadline deadline) {
    std::vector<Upload> uploads;
    uploads.push_back(std::move(upload));
    if (const auto error = put(std::move(uploads), deadline).front()) throw Error(*error);
  }
};

using StoreFactory = std::unique_ptr<ObjectStore> (*)();

/// Defined by its own library, which only functions that name it link.
std::unique_ptr<ObjectStore> s3_store();

}  // namespace torchcdk
