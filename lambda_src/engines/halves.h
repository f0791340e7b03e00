#pragma once

#include <memory>

#include "engines/engine.h"

namespace torchcdk {

/// For a layer of the format "halves": a model for images and one for texts, each a whole layer in
/// a folder of its own. A pass goes to the one that takes its inputs, which `open` then loads.
std::unique_ptr<Engine> halves_engine(const Manifest& manifest, const EngineOptions& options,
                                      EngineFactory open);

}  // namespace torchcdk
