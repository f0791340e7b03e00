#pragma once

#include <memory>

#include "engines/engine.h"
#include "engines/manifest.h"

namespace torchcdk {

/// Rows of tokens, each filled up to `length`.
Tensor padded(const Tensor& tokens, std::int64_t length, std::int64_t padding);

/// One argument of the model. Throws `invalid_input` for a size that the model does not take.
Tensor fitted(const ModelFit& fit, const ArgumentFeed& feed, const Tensors& inputs);

/// An engine that takes tensors in the settings' order and layout, whatever the model's own are.
/// `fit` must outlive it.
std::unique_ptr<Engine> fitted_engine(std::unique_ptr<Engine> engine, const ModelFit& fit);

}  // namespace torchcdk
