#include "handler/predict.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/limits.h"

namespace torchcdk {
namespace {

constexpr std::size_t most_rows_in_pass = 256;
constexpr Milliseconds batch_reply_time{100};

template <class Step>
auto timed(Milliseconds& total, const Step& step) {
  const StageTimer timer(total);
  try {
    return step();
  } catch (...) {
    throw current_error();
  }
}

void note_failure(const Error& error, Context& context) {
  if (error.kind() == ErrorKind::model_error) context.model_failed = true;
}

/// A guess at the memory that a forward pass takes for these inputs. A convolutional net's
/// activations come to some 16 floats for each input value; a token id stands for far more.
std::size_t working_bytes(const Tensors& inputs) {
  std::size_t bytes = 0;
  for (const auto& input : inputs)
    bytes += input.size() * (input.type() == DType::i64 ? 32768 : 64);
  return bytes;
}

/// Equal for items that can be stacked; nothing for one that must run alone.
std::optional<Shape> stacking_key(const Tensors& inputs) {
  if (inputs.empty()) return std::nullopt;
  Shape key;
  for (const auto& input : inputs) {
    const auto& shape = input.shape();
    if (shape.empty() || shape.front() != inputs.front().shape().front()) return std::nullopt;
    key.insert(key.end(), {static_cast<std::int64_t>(input.type()), std::ssize(shape)});
    key.insert(key.end(), shape.begin(), shape.end());
  }
  return key;
}

struct Item {
  PreparedRequest prepared;
  std::vector<ModelOutputs> outputs;  ///< of each row; empty until it has run
  std::optional<Outcome> outcome;
};

struct Row {
  const Tensors* inputs;
  ModelOutputs* outputs;
};

/// Runs the rows of some requests, together where the model allows it.
class Chunk {
 public:
  /// A batch gives up items before the deadline, so that the answers so far are kept.
  Chunk(Handler& handler, Context& context, bool is_batch)
      : handler_(&handler), context_(&context), minds_deadline_(is_batch) {}

  void add(const RequestSource& source, std::size_t index) {
    auto& item = items_.emplace_back();
    try {
      check_deadline();
      item.prepared =
          timed(context_->preprocess, [&] { return handler_->prepare_request(source(index)); });
      item.outputs.resize(item.prepared.rows.size());
      for (const auto& row : item.prepared.rows) {
        bytes_ += working_bytes(row);
        if (!row.empty()) context_->tokens += row.front().size();
      }
      // Lambda's own timeout would end the process, and say nothing of the cause.
      minds_deadline_ = minds_deadline_ || item.prepared.rows.size() > 1;
    } catch (const Error& error) {
      item.outcome = error;
    }
  }

  [[nodiscard]] bool full() const {
    return !handler_->manifest().rows_independent || is_full(items_.size(), bytes_);
  }

  /// Answers the items so far, and starts a new chunk.
  std::vector<Item> run() {
    if (handler_->manifest().rows_independent) run_alike_rows();
    for (auto& item : items_) {
      if (!item.outcome) item.outcome = finish(item);
      if (const auto* error = std::get_if<Error>(&*item.outcome)) note_failure(*error, *context_);
    }
    bytes_ = 0;
    return std::exchange(items_, {});
  }

 private:
  static bool is_full(std::size_t rows, std::size_t bytes) {
    return rows >= most_rows_in_pass || bytes >= limits::tensor_bytes() / 8;
  }

  void check_deadline() const {
    if (minds_deadline_ && context_->time_left() < batch_reply_time + longest_pass_ * 1.5) {
      throw Error(ErrorKind::timeout,
                  "The function's timeout left no time for this item. Send it again in a smaller "
                  "batch, or raise the timeout.");
    }
  }

  ModelOutputs infer(const Tensors& inputs) {
    check_deadline();
    const auto before = context_->inference;
    auto outputs = timed(context_->inference, [&] { return handler_->infer(inputs); });
    longest_pass_ = std::max(longest_pass_, context_->inference - before);
    return outputs;
  }

  /// First runs, each alone, the rows that no shared pass has answered.
  Outcome finish(Item& item) try {
    for (std::size_t row = 0; row < item.outputs.size(); ++row) {
      if (item.outputs[row].empty()) item.outputs[row] = infer(item.prepared.rows[row]);
    }
    return timed(context_->postprocess, [&] { return item.prepared.finish(item.outputs); });
  } catch (const Error& error) {
    return error;
  }

  void run_alike_rows() {
    std::map<Shape, std::vector<Row>> groups;
    for (auto& item : items_) {
      for (std::size_t row = 0; row < item.outputs.size(); ++row) {
        const Tensors& inputs = item.prepared.rows[row];
        const auto key = stacking_key(inputs);
        if (!key) continue;
        auto& group = groups[*key];
        group.push_back({&inputs, &item.outputs[row]});
        if (is_full(group.size(), group.size() * working_bytes(inputs))) {
          run_together(std::exchange(group, {}));
        }
      }
    }
    for (const auto& [key, group] : groups) run_together(group);
  }

  std::optional<ModelOutputs> infer_stacked(const std::vector<Row>& group) try {
    Tensors stacked;
    for (std::size_t input = 0; input < group.front().inputs->size(); ++input) {
      Tensors parts;
      for (const Row& row : group) parts.push_back((*row.inputs)[input]);
      stacked.push_back(concatenate(parts));
    }
    auto outputs = infer(stacked);
    const auto has_every_row = [&](const ModelOutput& output) {
      const auto& shape = output.tensor.shape();
      return !shape.empty() && shape.front() == stacked.front().shape().front();
    };
    if (!std::ranges::all_of(outputs, has_every_row)) return std::nullopt;
    return outputs;
  } catch (const std::exception&) {
    return std::nullopt;
  }

  /// If the shared pass fails, its rows are left to run alone, where the one at fault shows.
  void run_together(const std::vector<Row>& group) {
    const auto outputs = group.size() > 1 ? infer_stacked(group) : std::nullopt;
    if (!outputs) return;
    const std::int64_t height = group.front().inputs->front().shape().front();
    std::int64_t first = 0;
    for (const Row& row : group) {
      for (const auto& output : *outputs) {
        row.outputs->push_back({output.name, output.tensor.rows(first, height)});
      }
      first += height;
    }
  }

  Handler* handler_;
  Context* context_;
  bool minds_deadline_;
  std::vector<Item> items_;
  std::size_t bytes_ = 0;
  Milliseconds longest_pass_{};
};

}  // namespace

Reply predict(Handler& handler, const Request& request, Context& context) {
  Chunk chunk(handler, context, /*is_batch=*/false);
  chunk.add([&](std::size_t /*index*/) { return request; }, 0);
  Outcome outcome = std::move(*chunk.run().front().outcome);
  if (const auto* error = std::get_if<Error>(&outcome)) throw *error;
  return std::get<Reply>(std::move(outcome));
}

void predict_batch(Handler& handler, std::size_t count, const RequestSource& source,
                   const OutcomeSink& sink, Context& context) {
  Chunk chunk(handler, context, /*is_batch=*/true);
  std::size_t answered = 0;
  for (std::size_t index = 0; index < count; ++index) {
    chunk.add(source, index);
    if (!chunk.full() && index + 1 < count) continue;
    for (auto& item : chunk.run()) sink(answered++, std::move(*item.outcome));
  }
}

}  // namespace torchcdk
