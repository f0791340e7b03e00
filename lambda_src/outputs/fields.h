#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engines/engine.h"
#include "outputs/reply.h"

namespace torchcdk {

/// The model output that `from` means: by name, else by position; the first if it is empty.
const ModelOutput& select_output(const ModelOutputs& outputs, std::string_view from);

/// Makes one field of the reply from the model's outputs. `mask` is for an embedding's mean.
ReplyField make_field(const Output& output, const ModelOutputs& outputs, Engine& engine,
                      std::span<const std::string> labels,
                      const std::optional<Tensor>& mask = std::nullopt);

}  // namespace torchcdk
