#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "outputs/reply.h"

namespace torchcdk {

/// The `top_k` likeliest classes of one row of scores, best first. With one score and two labels,
/// the score is the second's.
Classes best_classes(const Tensor& scores, std::size_t top_k, std::span<const std::string> labels,
                     std::optional<ScoreActivation> activation = std::nullopt);

/// Pools [rows, tokens, width] over the tokens that `mask` keeps, and scales each row to unit
/// length. A mask of another size is ignored. [rows, width] is already pooled.
Tensor embedding(const Tensor& states, Pooling pooling,
                 const std::optional<Tensor>& mask = std::nullopt, bool unit_length = true);

}  // namespace torchcdk
