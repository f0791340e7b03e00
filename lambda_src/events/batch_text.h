#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "outputs/reply.h"

namespace torchcdk {

/// The text of a batch's reply. Where its errors would outgrow the limit, repeated messages are
/// left out, so that the answers are kept.
class BatchText {
 public:
  BatchText(std::string_view opening, std::size_t max_bytes)
      : text_(opening), max_bytes_(max_bytes) {}

  /// Both throw `too_large` once even a text with no messages would be too long.
  /// `members`, each with a comma after it, go first in the outcome's object.
  void add(const Outcome& outcome, std::string_view members = {});
  void add(std::string_view punctuation);

  std::string finish() &&;

 private:
  struct Gap {
    std::size_t at;
    const std::string* message;
    bool is_first;
  };

  std::string text_;  ///< with every error's message empty
  std::size_t max_bytes_;
  std::set<std::string> messages_;  ///< as JSON spells them, without their quotes
  std::size_t distinct_bytes_ = 0;
  std::vector<Gap> gaps_;
};

}  // namespace torchcdk
