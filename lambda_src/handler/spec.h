#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engines/engine.h"
#include "inputs/input.h"
#include "inputs/table/table.h"
#include "inputs/text_rules.h"
#include "outputs/output.h"
#include "storage/object_store.h"
#include "tasks/task.h"

namespace torchcdk {

using ParameterNames = std::vector<std::string>;

/// A task as `read_plan` makes it. A user who wraps or replaces it leaves another type in its
/// place.
struct PlannedTask {
  TaskFunction prepare;

  PreparedRequest operator()(const TaskService& service, const Request& request) const {
    return prepare(service, request);
  }
};

/// The user's Python, and which of the two functions it has.
struct HookFile {
  std::string file;  ///< its path; empty if there are no hooks
  bool has_preprocess = false;
  bool has_postprocess = false;

  [[nodiscard]] std::vector<std::string_view> names() const {
    std::vector<std::string_view> found;
    if (has_preprocess) found.emplace_back("preprocess");
    if (has_postprocess) found.emplace_back("postprocess");
    return found;
  }
};

/// One model's settings, as `read_plan` gives them or a main.cpp declares them.
struct Spec {
  std::string model = "/opt/model.ptc";
  EngineFactory engine = nullptr;
  EngineOptions options;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::string labels;  ///< an asset that holds a JSON list of names; else the manifest's are used
  bool explain = false;
  bool metrics = true;
  TextRules text;
  /// The options that a request may have; any other is an error. With no list, `preprocess` is
  /// left to judge them.
  std::optional<ParameterNames> parameters;
  StoreFactory store = nullptr;
  std::shared_ptr<const Table> table;     ///< of a table task, which reads its rows by this
  TaskFunction task;                      ///< takes the place of `preprocess` and `postprocess`
  std::string task_name;                  ///< the settings' `handler`, if a plan gave it
  std::vector<std::string> other_models;  ///< the function's, which a request must not name
  HookFile hooks;

  [[nodiscard]] bool reads_text() const {
    return std::ranges::any_of(inputs, [](const Input& input) {
      return input.encoding == Encoding::text || input.most_tokens > 0;
    });
  }
};

}  // namespace torchcdk
