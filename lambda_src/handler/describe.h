#pragma once

#include <string>

#include "handler/handler.h"
#include "handler/models.h"

namespace torchcdk {

/// `{"name", "sha256", "task", "engine", "engine_version", "quantize", "inputs", "outputs"}`, and
/// for a table `"columns"`.
std::string describe(const Handler& handler);

/// `{"models": [...]}`. It loads them, and one that fails is its name and its error.
std::string describe(Models& models, Context& context);

}  // namespace torchcdk
