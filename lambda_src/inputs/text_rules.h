#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/context.h"
#include "inputs/cutting.h"
#include "inputs/request_fields.h"

namespace torchcdk {

/// The options that `TextRules` reads. torchcdk/tasks/options.py has the same lists.
inline constexpr auto prompt_options =
    std::to_array<std::string_view>({"prompt", "prompt_name", "input_type"});
inline constexpr auto cutting_options =
    std::to_array<std::string_view>({"truncate", "truncation", "truncation_direction"});

/// What the settings say of all texts. A request's options choose within that.
struct TextRules {
  std::map<std::string, std::string, std::less<>> prompts;
  TruncationSide truncation_side = TruncationSide::right;
  bool truncate = false;  ///< whether a text is cut even where the reply cannot say so

  /// The prompt that the request gives or names, if it does. Throws `invalid_input`.
  [[nodiscard]] std::optional<std::string_view> prompt_for(const RequestOptions& options) const;
  /// Throws `invalid_input`.
  [[nodiscard]] Cutting cutting_for(const RequestOptions& options, LongTexts by_default) const;
};

}  // namespace torchcdk
