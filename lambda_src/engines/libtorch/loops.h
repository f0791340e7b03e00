#pragma once

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/api/method.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <new>

#include "core/error.h"
#include "core/memory.h"
#include "core/stoppable.h"

// A pass is stopped when it asks for a tensor's memory. But a request's number may set the length
// of a loop that asks for none, or that only fills a list.
namespace torchcdk {

inline void watch_one_turn(torch::jit::Stack& stack) {
  constexpr std::size_t turns_between_looks = 1024;
  constexpr std::size_t bytes_to_copy =
      2 * sizeof(c10::IValue);  // of a list that outgrows its block
  const auto turn = static_cast<std::size_t>(torch::jit::pop(stack).toInt());
  if ((turn + 1) % turns_between_looks != 0 && turn != 0) return;
  // Such a list takes time to copy and to free.
  const std::chrono::nanoseconds margin(std::min<std::size_t>(turn * 100, 1'000'000'000));
  PassDeadline::end_within(margin);
  if (PassDeadline::has_passed()) throw Error(ErrorKind::timeout, "The model ran out of time.");
  if (!has_room(turn * bytes_to_copy)) throw std::bad_alloc();
}

inline void watch_loops_in(torch::jit::Block& block) {
  for (torch::jit::Node* node : block.nodes()) {
    for (torch::jit::Block* inner : node->blocks()) watch_loops_in(*inner);
    if (node->kind() != c10::prim::Loop) continue;
    const auto watch = c10::Symbol::fromQualString("torchcdk::watch");
    torch::jit::Block& body = *node->blocks().front();
    body.prependNode(block.owningGraph()->create(watch, {body.inputs().front()}, 0));
  }
}

/// Has the method's loops look at the deadline and the memory. Call it before any run.
inline void watch_loops(const torch::jit::Method& method) {
  [[maybe_unused]] static const bool is_registered = [] {
    torch::jit::registerOperator(
        {"torchcdk::watch(int turn) -> ()", watch_one_turn, c10::AliasAnalysisKind::CONSERVATIVE});
    return true;
  }();
  torch::jit::Graph& graph = *method.graph();
  torch::jit::Inline(graph);
  watch_loops_in(*graph.block());
}

}  // namespace torchcdk
