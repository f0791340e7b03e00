#pragma once

#include <string>

#include "handler/handler.h"

namespace torchcdk {

/// `{"name", "sha256", "task", "engine", "engine_version", "quantize", "inputs", "outputs"}`, and
/// for a table `"columns"`.
std::string describe(const Handler& handler);

}  // namespace torchcdk
