#pragma once

#include "core/json.h"
#include "inputs/text/tokenizer.h"

namespace torchcdk::text {

/// Reads the normalizer, the pre-tokenizer and the post-processor of a tokenizer.json.
void add_stages(Json root, Tokenizer& tokenizer);

}  // namespace torchcdk::text
