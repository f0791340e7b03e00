#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engines/engine.h"
#include "inputs/input.h"
#include "inputs/table/table.h"
#include "outputs/output.h"
#include "storage/object_store.h"

namespace torchcdk {

/// A settings file, as a generated main.cpp declares it.
struct Spec {
  std::string model = "/opt/model.ptc";
  EngineFactory engine = nullptr;
  EngineOptions options;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::string labels;  ///< an asset that holds a JSON list of names; else the manifest's are used
  bool explain = false;
  bool metrics = true;
  StoreFactory store = nullptr;
  std::shared_ptr<const Table> table;  ///< of a table task, which reads its rows by this
};

}  // namespace torchcdk
