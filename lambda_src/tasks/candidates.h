#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/setting.h"
#include "inputs/request_fields.h"
#include "tasks/task.h"

// What the tasks share whose labels come with the request.
namespace torchcdk::candidates {

/// What the settings give for a request that does not.
struct Defaults {
  std::vector<std::string> labels;
  std::string hypothesis_template;

  static Defaults from(const Setting& planned);
};

struct Choice {
  std::vector<std::string> labels;
  std::vector<std::string> hypotheses;  ///< the template with each label in it
  std::size_t top_k;

  /// A reply of `classes`, from a logit for each label.
  [[nodiscard]] Reply reply(std::span<const double> logits, ScoreActivation activation) const;
};

/// Nothing if neither the request nor the settings have labels. Throws `invalid_input`.
std::optional<Choice> read(const RequestOptions& asked, const Defaults& defaults,
                           const Output& classes);

/// For a label whose hypothesis has more than the `most` tokens that there is room for.
Error too_long(std::size_t index, std::size_t most);

}  // namespace torchcdk::candidates
