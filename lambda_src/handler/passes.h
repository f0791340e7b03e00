#pragma once

#include <span>

#include "core/context.h"
#include "handler/handler.h"
#include "handler/rows.h"

namespace torchcdk {

/// Runs the forward passes of one invocation, within its memory and its time.
class Passes {
 public:
  Passes(Handler& handler, Context& context) : handler_(&handler), context_(&context) {}

  /// Makes the passes stop early enough for the answers so far to be written.
  void expect_several() { has_several_ = true; }
  /// Throws `timeout` if no further pass would end in time.
  void check_deadline() const;

  /// Throws only Error.
  ModelOutputs run(const Tensors& inputs);

  /// Runs as many of a group's first rows together as the model can afford, and gives those rows.
  /// If that pass fails, their outputs stay empty: run alone, the one at fault shows.
  std::span<const Row> run_some(const Stacker& stacker, std::span<const Row> group);

 private:
  Handler* handler_;
  Context* context_;
  bool has_several_ = false;
  Milliseconds last_pass_{};
};

}  // namespace torchcdk
