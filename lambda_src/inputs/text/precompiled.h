#pragma once

#include <string_view>

#include "inputs/text/normalizer.h"

namespace torchcdk::text {

/// SentencePiece's table of replacements, applied as `tokenizers` applies it.
/// Takes the bytes of a `precompiled_charsmap`, and throws `init_error` if they are damaged.
Normalizer precompiled(std::string_view charsmap);

}  // namespace torchcdk::text
