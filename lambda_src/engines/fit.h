#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace torchcdk {

/// How one of the model's arguments is made from the tensors that a request gave.
struct ArgumentFeed {
  struct Bounds {
    std::int64_t least = 0;
    std::optional<std::int64_t> most;
  };

  std::string name;          ///< of the request's field
  std::size_t position = 0;  ///< among the model's arguments, some of which may keep their defaults
  std::size_t input = 0;     ///< among the request's tensors
  bool token_types = false;  ///< zeros like that tensor, unless a task adds the types as its last
  bool positions = false;    ///< 0, 1, 2 and so on along its last axis, after any padding
  bool inverted = false;     ///< of a mask that is zero where a token counts
  bool channels_last = false;
  std::optional<DType> type;
  std::optional<std::int64_t> length;  ///< what the last axis is padded to
  std::int64_t padding = 0;
  std::vector<Bounds> sizes;  ///< for each axis, if the model bounds them
};

/// What the build learned of the model that the settings do not say.
struct ModelFit {
  struct Scores {
    std::string activation;
    std::int64_t classes = 0;
  };

  std::size_t input_count = 0;
  std::vector<ArgumentFeed> feeds;  ///< empty if the tensors go to the model as they are
  std::optional<ArgumentFeed> mask;
  std::optional<std::size_t> most_tokens;
  std::map<std::string, Scores, std::less<>> scores;         ///< by reply field
  std::map<std::string, std::string, std::less<>> findings;  ///< what only the task reads
};

}  // namespace torchcdk
