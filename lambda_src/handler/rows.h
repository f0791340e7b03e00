#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engines/engine.h"

namespace torchcdk {

/// One part of a request, such as a pair of texts, and the place for its outputs.
struct Row {
  const Tensors* inputs;
  ModelOutputs* outputs;
  std::size_t item;  ///< the request's place in its batch
};

/// The number of input values.
std::size_t work_of(const Tensors& inputs);

/// Joins rows into one forward pass, and parts its outputs again.
class Stacker {
 public:
  /// With `padding`, texts of nearly one length go together too.
  Stacker(std::optional<Manifest::Padding> padding, int threads);

  /// The rows that may share a pass, shortest first. The group of the earliest item comes first.
  [[nodiscard]] std::vector<std::vector<Row>> groups(std::vector<Row> rows) const;
  /// Takes a stretch of one group.
  [[nodiscard]] Tensors stacked(std::span<const Row> rows) const;
  /// Leaves the rows' outputs empty if the model did not answer each of them.
  void share_out(const ModelOutputs& outputs, std::span<const Row> rows) const;

 private:
  [[nodiscard]] bool joins(std::span<const Row> group, const Row& row) const;

  std::optional<Manifest::Padding> padding_;
  std::int64_t most_padding_;
};

}  // namespace torchcdk
