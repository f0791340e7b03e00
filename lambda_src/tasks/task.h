#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/setting.h"
#include "engines/engine.h"
#include "inputs/input.h"
#include "inputs/request.h"
#include "inputs/table/table.h"
#include "inputs/text_rules.h"
#include "outputs/reply.h"

namespace torchcdk {

/// What a task may use. All of it lives as long as the handler.
struct TaskService {
  std::span<const Input> inputs;
  std::span<const Output> outputs;
  std::span<const std::string> labels;
  const Manifest& manifest;
  Engine& engine;
  const Table* table = nullptr;
  bool for_torchserve = false;         ///< whether the request came by its `/predictions/NAME`
  const TextRules* text = nullptr;     ///< null if requests do not choose the prompt
  std::size_t reply_bytes = SIZE_MAX;  ///< the most that the reply may take once it is written
  bool for_jpeg = false;               ///< whether its first picture is wanted as a JPEG file

  /// The prompt that the request gives or names, if it does. Throws `invalid_input`.
  [[nodiscard]] std::optional<std::string_view> prompt_for(const Request& request) const {
    return text == nullptr ? std::nullopt : text->prompt_for({request, inputs});
  }

  /// What the build found out about the model under `key`. Throws `model_error` if it is absent.
  [[nodiscard]] const std::string& finding(std::string_view key) const {
    const auto found = manifest.fit.findings.find(key);
    if (found != manifest.fit.findings.end()) return found->second;
    throw model_error("The layer was not built for this task. Build both from the same settings.");
  }
};

/// One request, made ready for the model. It keeps no view of the request.
struct PreparedRequest {
  /// The model's inputs for each part of the request, such as a pair of texts or a window of one.
  /// Rows of one shape may share a forward pass, also with those of other requests.
  std::vector<Tensors> rows;
  /// Makes the reply from the outputs of each row. It holds whatever else the reply needs.
  std::function<Reply(std::span<const ModelOutputs>)> finish;
  std::size_t cut_texts = 0;  ///< the handler counts them, by `Cutting`
  /// In place of `rows` and `finish`, for a model that writes token by token.
  std::function<Reply(Generator&, const Context&)> generate;
  double audio_seconds = 0;  ///< the recording's length, which a speech task sets for its routes
};

/// Several requests, made ready for one forward pass.
struct PreparedStretch {
  using NextOutcome = std::function<Outcome()>;

  Tensors inputs;
  /// Gives what makes each request's outcome in turn, or nothing if they cannot be told apart.
  std::function<NextOutcome(const ModelOutputs&)> finish;
};

/// Requests that are so little work that preparing each by itself would be most of it. A stretch
/// of them that is not prepared, or in which anything fails, is taken one request at a time.
struct Stretches {
  std::size_t work_of_one;  ///< in input values
  std::function<std::optional<PreparedStretch>(std::size_t first, std::size_t count)> prepare;
};

/// Turns requests into tensors, and the model's outputs into replies.
using TaskFunction = std::function<PreparedRequest(const TaskService&, const Request&)>;

}  // namespace torchcdk
