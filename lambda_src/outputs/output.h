#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "engines/engine.h"

namespace torchcdk {

enum class Form : std::uint8_t {
  flat,        ///< a list in row-major order
  nested,      ///< lists in the tensor's shape
  item,        ///< the one element
  classes,     ///< the activation, then the `top_k` best
  embedding,   ///< pooled over tokens, then of unit length
  prediction,  ///< the one element, or a flat list of several
  image,       ///< a picture, which the task `image_maker` makes
  json,        ///< of a text that is JSON already
};

enum class Pooling : std::uint8_t { mean, cls };

/// How scores become probabilities.
enum class ScoreActivation : std::uint8_t { softmax, sigmoid, none };

/// One field of the reply, as the settings declare it.
struct Output {
  std::string name;
  Form form = Form::flat;
  std::optional<DType> type;  ///< applied after the operations
  std::string from;           ///< a ModelOutput's name or position; empty for the first
  std::vector<Operation> operations;
  std::size_t top_k = 5;
  Pooling pooling = Pooling::mean;
  std::optional<ScoreActivation> activation;  ///< else sigmoid for one score, and softmax for more
  bool one_score = false;   ///< whether an output of one axis holds a score for each row
  bool unit_length = true;  ///< of an embedding
};

}  // namespace torchcdk
