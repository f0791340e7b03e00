#include "handler/predict.h"

#include <bits/chrono.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/memory.h"
#include "core/stoppable.h"
#include "handler/hooks/hooks.h"
#include "handler/passes.h"

namespace torchcdk {
namespace {

constexpr std::size_t most_items_in_window = 256;
/// More would sort better, but a deadline leaves gaps among a window's answers.
constexpr std::size_t most_passes_in_window = 24;
/// Less reading than this is not worth starting threads for.
constexpr Milliseconds worth_threads{1};
/// A model's first passes are slow, and rows that take less time than this may yet share a pass.
constexpr std::size_t passes_to_judge_by = 3;
constexpr Milliseconds pass_to_judge_by{100};

struct Item {
  PreparedRequest prepared;
  std::vector<ModelOutputs> outputs;  ///< of each row; empty until it has run
  std::size_t rows_left = 0;
  std::size_t lone_passes = 0;
  Milliseconds quickest_pass = Milliseconds::max();
  std::optional<Outcome> outcome;
  std::optional<HeldRequest> unread;  ///< if its neighbours may have left it no room
  SentRequest sent;                   ///< if there are hooks
};

/// Takes requests a window at a time: reads them, runs their rows, and makes their replies.
class Scheduler {
 public:
  Scheduler(Handler& handler, Context& context, const RequestSource& source, std::size_t count,
            const OutcomeSink& sink)
      : handler_(&handler),
        context_(&context),
        source_(&source),
        sink_(&sink),
        count_(count),
        end_(count),
        passes_(handler, context),
        hooks_(handler.hooks()),
        whole_time_(context.time_left()) {}

  void expect_several() { passes_.expect(count_ - answered_, rows_); }

  void run(const std::optional<Stretches>& stretches = std::nullopt) {
    while (answered_ < count_ && passes_.has_time()) {
      if (stretches && (answered_ == 0 || answered_ == end_) && run_stretch(*stretches)) continue;
      read_window();
      run_rows();
      while (answered_ < next_) {
        if (!items_[answered_ - first_].outcome) finish(items_[answered_ - first_]);
        hand_over();
      }
      items_.clear();
      first_ = next_;
    }
    if (answered_ == count_) return;
    const Error late = passes_.out_of_time();
    while (answered_ < count_) (*sink_)(answered_++, late);
  }

 private:
  [[nodiscard]] bool has_stock_steps() const { return handler_->spec().options.stock_steps; }

  /// Answers the next requests from one pass. If it is false, they are left to the windows.
  bool run_stretch(const Stretches& stretches) {
    const std::size_t most = std::min(count_ - answered_, most_rows_in_pass);
    const auto count =
        std::clamp<std::size_t>(handler_->pace().affordable() / stretches.work_of_one, 1, most);
    end_ = answered_ + count;
    PreparedStretch::NextOutcome next_outcome;
    try {
      const auto prepared = stretches.prepare(answered_, count);
      if (prepared) next_outcome = prepared->finish(passes_.run(prepared->inputs));
    } catch (...) {
      return false;  // run alone, the one at fault shows
    }
    if (!next_outcome) return false;
    const StageTimer timer(context_->postprocess);
    while (answered_ < end_) (*sink_)(answered_++, next_outcome());
    first_ = next_ = answered_;
    expect_several();
    return true;
  }

  /// Gives the sink the outcomes that are next in order, which frees their memory.
  void hand_over() {
    for (; answered_ < next_ && items_[answered_ - first_].outcome; ++answered_) {
      Outcome outcome = std::move(*items_[answered_ - first_].outcome);
      const auto* error = std::get_if<Error>(&outcome);
      if (error != nullptr && error->kind() == ErrorKind::model_error) {
        context_->model_failed = true;
      }
      (*sink_)(answered_, std::move(outcome));
    }
  }

  void read_window() {
    const StageTimer timer(context_->preprocess);
    work_ = bytes_ = rows_ = 0;
    if (count_ > 1) expect_several();
    const auto start = std::chrono::steady_clock::now();
    const auto reading_time = context_->time_left() / 8;
    const auto spent = [&] { return std::chrono::steady_clock::now() - start; };
    const auto read_all = [&] {
      while (spent() < reading_time && read_one()) {
      }
    };
    read_one();
    const std::size_t left = std::min(end_ - next_, most_items_in_window);
    std::vector<std::jthread> helpers;
    if (has_stock_steps() && spent() * left > worth_threads && !is_full()) {
      while (helpers.size() + 1 < std::min<std::size_t>(handler_->threads(), left)) {
        helpers.emplace_back(read_all);
      }
    }
    read_all();
  }

  [[nodiscard]] bool is_full() const {
    if (items_.empty()) return false;
    if (handler_->engine().generator() != nullptr) return true;
    const bool shares_work =
        handler_->manifest().rows_independent || (has_stock_steps() && handler_->threads() > 1);
    return !shares_work || items_.size() >= most_items_in_window ||
           bytes_ >= limits::tensor_bytes() / 8 ||
           work_ / most_passes_in_window > handler_->pace().affordable();
  }

  /// Several threads may call this. It is false once the window is full.
  bool read_one() {
    std::unique_lock lock(mutex_);
    if (next_ == end_ || is_full()) return false;
    const std::size_t index = next_++;
    Item& item = items_.emplace_back();
    const std::size_t refusals = memory_refusals();
    try {
      item.unread = preprocessed(item, (*source_)(index));
      const auto end = passes_.end_of_step();
      lock.unlock();
      prepare(item, end);
    } catch (...) {
      const bool tries_again = item.unread && count_ > 1 && memory_refusals() != refusals;
      if (!tries_again) item.outcome = current_error();
      return !tries_again;
    }
    lock.lock();
    count_work(item);
    return true;
  }

  [[nodiscard]] HookPatience patience() const {
    const bool others_wait = count_ > 1 || context_->retries_late_items;
    return {passes_.end_of_step(), others_wait ? std::optional(whole_time_) : std::nullopt};
  }

  HeldRequest preprocessed(Item& item, HeldRequest request) {
    if (hooks_ == nullptr) return request;
    item.sent = hooks_->sent(request);
    return hooks_->preprocess(std::move(request), item.sent, patience());
  }

  void prepare(Item& item, StoppableWork::Time end) {
    const StoppableWork step(end);
    item.prepared = handler_->prepare_request(item.unread->request, *context_);
    item.outputs.resize(item.rows_left = item.prepared.rows.size());
    item.unread.reset();
  }

  void count_work(const Item& item) {
    for (const Tensors& row : item.prepared.rows) {
      work_ += work_of(row);
      for (const Tensor& input : row) bytes_ += input.bytes().size();
      if (!row.empty()) context_->tokens += row.front().size();
    }
    context_->cut_texts += item.prepared.cut_texts;
    context_->audio_seconds += item.prepared.audio_seconds;
    rows_ += item.rows_left;
    if (item.rows_left > 1) expect_several();
  }

  /// What this leaves undone, `finish` does for one item after another.
  void run_rows() {
    const Manifest& manifest = handler_->manifest();
    if (!manifest.rows_independent) return;
    std::vector<Row> rows;
    for (std::size_t index = 0; index < items_.size(); ++index) {
      Item& item = items_[index];
      for (std::size_t row = 0; row < item.outputs.size(); ++row) {
        rows.push_back({&item.prepared.rows[row], &item.outputs[row], index});
      }
    }
    if (rows.size() < 2) return;
    const Stacker stacker(has_stock_steps() ? manifest.padding : std::nullopt, handler_->threads());
    for (const auto& group : stacker.groups(std::move(rows))) {
      for (std::span rest(group); !rest.empty();) {
        if (items_[rest.front().item].outcome) {  // an earlier row has failed its request
          rest = rest.subspan(1);
          continue;
        }
        const auto taken = passes_.run_some(stacker, rest);
        if (!std::ranges::all_of(taken, [&](const Row& row) { return settle(row); })) return;
        hand_over();
        rest = rest.subspan(taken.size());
      }
    }
  }

  /// Runs the row alone if no shared pass has answered it, and is false if memory ran short.
  /// A reply is made as soon as it can be, since the outputs may be far larger.
  bool settle(const Row& row) {
    Item& item = items_[row.item];
    try {
      if (!item.outcome && row.outputs->empty()) run_alone(item, *row.inputs, *row.outputs);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::too_large) return false;
      item.outcome = error;
    }
    if (--item.rows_left == 0) finish(item);
    return true;
  }

  /// A few long rows, such as a recording's first windows, show if the rest are far past hope.
  /// The caller then need not wait, and pay, until the timeout.
  void run_alone(Item& item, const Tensors& inputs, ModelOutputs& outputs) {
    const Milliseconds before = context_->inference;
    outputs = passes_.run(inputs);
    item.quickest_pass = std::min(item.quickest_pass, context_->inference - before);
    if (++item.lone_passes < passes_to_judge_by || item.quickest_pass < pass_to_judge_by) return;
    Milliseconds needed{};
    for (std::size_t row = 0; row < item.outputs.size(); ++row) {
      const bool is_as_long = work_of(item.prepared.rows[row]) >= work_of(inputs);
      if (item.outputs[row].empty() && is_as_long) needed += item.quickest_pass;
    }
    if (needed <= 2 * context_->time_left()) return;
    throw Error(ErrorKind::timeout,
                "The model would take about " +
                    std::to_string(duration_cast<std::chrono::seconds>(needed).count() + 1) +
                    " s more, which is past the function's timeout. Send less, or raise the "
                    "timeout or the memory size, which buys more CPU.");
  }

  void finish(Item& item) {
    try {
      if (item.unread) {
        prepare(item, passes_.end_of_step());
        count_work(item);
      }
      if (item.prepared.generate) item.outcome = passes_.generate(item.prepared);
      for (std::size_t row = 0; row < item.outputs.size() && !item.outcome; ++row) {
        if (item.outputs[row].empty()) run_alone(item, item.prepared.rows[row], item.outputs[row]);
      }
      const StageTimer timer(context_->postprocess);
      const StoppableWork step(passes_.end_of_step());
      if (!item.outcome) item.outcome = item.prepared.finish(item.outputs);
      if (auto* reply = std::get_if<Reply>(&*item.outcome); reply != nullptr && hooks_ != nullptr) {
        *reply = hooks_->postprocess(std::move(*reply), item.sent, patience());
      }
    } catch (...) {
      item.outcome = current_error();
    }
    item.outputs.clear();
    item.prepared = {};
    item.sent = {};
  }

  Handler* handler_;
  Context* context_;
  const RequestSource* source_;
  const OutcomeSink* sink_;
  std::size_t count_;
  std::size_t end_;  ///< no window reads past it
  Passes passes_;
  Hooks* hooks_;
  Milliseconds whole_time_;
  std::mutex mutex_;
  std::size_t first_ = 0;  ///< the window's first item
  std::size_t answered_ = 0;
  std::size_t next_ = 0;  ///< to be read
  std::deque<Item> items_;
  std::size_t work_ = 0;
  std::size_t bytes_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace

Reply predict(Handler& handler, const Request& request, Context& context) {
  Reply reply;
  const RequestSource source = [&](std::size_t /*index*/) { return request; };
  const OutcomeSink sink = [&](std::size_t /*index*/, Outcome outcome) {
    if (const auto* error = std::get_if<Error>(&outcome)) throw *error;
    reply = std::get<Reply>(std::move(outcome));
  };
  Scheduler(handler, context, source, 1, sink).run();
  return reply;
}

void predict_batch(Handler& handler, std::size_t count, const RequestSource& source,
                   const OutcomeSink& sink, Context& context,
                   const std::optional<Stretches>& stretches) {
  Scheduler scheduler(handler, context, source, count, sink);
  scheduler.expect_several();
  scheduler.run(stretches);
}

}  // namespace torchcdk
