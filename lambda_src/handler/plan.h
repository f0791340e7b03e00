#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "core/setting.h"
#include "handler/models.h"
#include "handler/spec.h"

namespace torchcdk {

struct LinkedEngine {
  std::string_view name;
  EngineFactory make;
};

struct LinkedDecoder {
  std::string_view name;
  Decoder (*make)(const Setting& options, std::size_t most_tokens);
};

struct LinkedTask {
  LinkedTask(std::string_view task, TaskFunction (*factory)())
      : name(task), make([factory](const Setting& /*options*/) { return factory(); }) {}
  /// A task's options read themselves, with a static `from`.
  template <class Options>
  LinkedTask(std::string_view task, TaskFunction (*factory)(const Options&))
      : name(task),
        make([factory](const Setting& options) { return factory(Options::from(options)); }) {}

  std::string_view name;
  std::function<TaskFunction(const Setting&)> make;
};

/// The parts that a function links, by the names that a plan has for them.
struct Linked {
  std::vector<LinkedEngine> engines;
  std::vector<LinkedDecoder> decoders;
  /// If the plan's task is not among these, the three steps stand in for it where they can.
  std::vector<LinkedTask> tasks;
};

/// The settings in assets/plan.json, which torchcdk/codegen/plan.py writes. Throws `init_error` if
/// that is absent, damaged or newer, or needs a part that is not linked.
Spec read_plan(const Linked& linked);

/// The same for settings that list `models`. What a model needs is read only when it is loaded.
Models read_models(Linked linked, StoreFactory store = nullptr);

}  // namespace torchcdk
