#include "handler/passes.h"

#include <algorithm>
#include <new>

#include "core/error.h"
#include "core/memory.h"
#include "engines/deadline.h"

namespace torchcdk {
namespace {

constexpr std::size_t most_rows_in_pass = 256;  // the build has tried no more
constexpr std::chrono::milliseconds batch_reply_time{100};
constexpr std::chrono::milliseconds error_reply_time{50};

Error out_of_time(bool has_several) {
  return {ErrorKind::timeout,
          has_several ? "The function's timeout left no time for this item. Send it again in a "
                        "smaller batch, or raise the timeout."
                      : "The model did not finish within the function's timeout. Send less, or "
                        "raise the timeout or the memory size, which buys more CPU."};
}

}  // namespace

void Passes::check_deadline() const {
  // One long operator cannot be stopped, so a pass that would surely be late is not begun.
  if (has_several_ && context_->time_left() < batch_reply_time + last_pass_) {
    throw out_of_time(has_several_);
  }
}

ModelOutputs Passes::run(const Tensors& inputs) {
  check_deadline();
  const PassDeadline deadline(context_->deadline -
                              (has_several_ ? batch_reply_time : error_reply_time));
  const std::size_t refusals = memory_refusals();
  const auto before = context_->inference;
  try {
    auto outputs = [&] {
      const StageTimer timer(context_->inference);
      return handler_->infer(inputs);
    }();
    last_pass_ = context_->inference - before;
    handler_->pace().note(work_of(inputs), last_pass_);
    return outputs;
  } catch (...) {
    if (PassDeadline::has_passed()) throw out_of_time(has_several_);
    if (memory_refusals() == refusals) throw current_error();
    throw Error(ErrorKind::too_large,
                "The model needs more than the function's memory for this input. Send a smaller "
                "one, or raise the memory size.");
  }
}

std::span<const Row> Passes::run_some(const Stacker& stacker, std::span<const Row> group) {
  while (true) {
    const std::size_t most = std::min(group.size(), most_rows_in_pass);
    std::size_t count = 1;
    while (count < most &&
           (count + 1) * work_of(*group[count].inputs) <= handler_->pace().affordable()) {
      ++count;
    }
    const auto rows = group.first(count);
    if (count == 1) return rows;
    try {
      stacker.share_out(run(stacker.stacked(rows)), rows);
      return rows;
    } catch (...) {
      if (current_error().kind() != ErrorKind::too_large) return rows;
      handler_->pace().note_too_large(count * work_of(*rows.back().inputs));
    }
  }
}

}  // namespace torchcdk
