#pragma once

#include "tasks/task.h"

namespace torchcdk {

struct TextEmbedderOptions {
  /// The model leaves the tokens of the settings' prompt out of its pooling, so no other will do.
  bool fixed_prompt = false;

  static TextEmbedderOptions from(const Setting& planned) {
    return {planned["fixed_prompt"].flag()};
  }
};

/// `{"data"}` gives `embedding`. Its options are `normalize` and a prompt.
TaskFunction text_embedder_task(const TextEmbedderOptions& options = {});

}  // namespace torchcdk
