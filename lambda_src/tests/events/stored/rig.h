#pragma once

#include <format>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/json_text.h"
#include "events/stored/work.h"
#include "tests/fakes.h"

namespace torchcdk::fakes {

/// Keeps objects in memory, by URI.
class MemoryStore : public ObjectStore {
 public:
  std::vector<Downloaded> get(const std::vector<Download>& downloads, Deadline) override {
    std::vector<Downloaded> outcomes;
    for (const Download& download : downloads) {
      const auto found = objects.find(download.from.uri());
      if (found == objects.end() || broken.contains(found->first) ||
          (!download.etag.empty() && download.etag != etag)) {
        outcomes.emplace_back(Error(ErrorKind::storage_error, "cannot read"));
        continue;
      }
      const std::string& bytes = found->second;
      outcomes.emplace_back(
          Object{bytes.substr(std::min(download.offset, bytes.size()), download.length),
                 bytes.size(), "", etag});
    }
    return outcomes;
  }

  std::vector<std::optional<Error>> put(std::vector<Upload> uploads, Deadline) override {
    std::vector<std::optional<Error>> errors(uploads.size());
    for (std::size_t i = 0; i < uploads.size(); ++i) {
      if (broken.contains(uploads[i].to.uri())) {
        errors[i] = Error(ErrorKind::storage_error, "cannot write");
      } else if (!uploads[i].only_if_absent || !objects.contains(uploads[i].to.uri())) {
        objects[uploads[i].to.uri()] = uploads[i].bytes;
      }
    }
    return errors;
  }

  /// All the objects whose URIs start with `prefix`, end to end.
  [[nodiscard]] std::string joined(std::string_view prefix) const {
    std::string text;
    for (const auto& [uri, bytes] : objects) {
      if (uri.starts_with(prefix)) text += bytes;
    }
    return text;
  }

  std::map<std::string, std::string> objects;
  std::set<std::string> broken;
  std::string etag = "first";
};

/// A handler that echoes rows of two numbers, and a store for its answers.
struct Rig {
  explicit Rig(Spec spec = echo_spec()) : handler(std::move(spec)) {}

  Handler handler;
  MemoryStore store;
  Context context;
  Models models{handler};
  Work work{{models, store, context, Deadline::max()}, handler};
};

}  // namespace torchcdk::fakes
