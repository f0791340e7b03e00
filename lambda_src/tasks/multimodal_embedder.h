#pragma once

#include "tasks/candidates.h"

namespace torchcdk {

/// `{"text"}` or `{"image"}` gives `embedding`, with the option `normalize`. An image with `labels`
/// gives `classes`, with the options `hypothesis_template` and `top_k`.
TaskFunction multimodal_embedder_task(const candidates::Defaults& defaults);

}  // namespace torchcdk
