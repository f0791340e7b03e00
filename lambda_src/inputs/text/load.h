#pragma once

#include <filesystem>
#include <memory>

#include "inputs/text/tokenizer.h"

namespace torchcdk {

/// Maps a packed tokenizer, whose name ends in ".bin", or reads a Hugging Face tokenizer.json,
/// which takes far longer. Throws `init_error`.
std::shared_ptr<const text::Tokenizer> load_tokenizer(const std::filesystem::path& path);

}  // namespace torchcdk
