#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/object_store.h"

namespace torchcdk {

/// One front door, as torchcdk/constructs/routes.py declares it.
struct StoredRoute {
  std::string queue;               ///< the ARN of the queue that feeds it, if one does
  std::uint64_t attempts = 0;      ///< tries before a message is a dead letter; 0 if unknown
  std::optional<Location> source;  ///< with a queue: its messages tell of new objects here
  Location results;
  std::string model;  ///< which of several answers. Without it, each message names its own

  [[nodiscard]] bool is_last(std::uint64_t attempt) const {
    return attempts != 0 && attempt >= attempts;
  }
};

/// The front doors of a function.
class Routes {
 public:
  /// Reads a JSON list, the value of TORCHCDK_ROUTES. Throws `storage_error`.
  explicit Routes(std::string_view json);

  /// These throw `storage_error` if there is no such route.
  [[nodiscard]] const StoredRoute& of_queue(std::string_view arn) const;
  [[nodiscard]] const StoredRoute& of_object(const Location& object) const;

  /// Whether the object lies where any of the front doors writes.
  [[nodiscard]] bool is_result(const Location& object) const;

 private:
  std::vector<StoredRoute> routes_;
};

}  // namespace torchcdk
