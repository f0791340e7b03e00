#pragma once

#include <filesystem>
#include <memory>

#include "inputs/text/tokenizer.h"

namespace torchcdk {

/// Maps a packed tokenizer. "tokenizer.json" stands for the "tokenizer.bin" that the build makes of
/// it. Throws `init_error`.
std::shared_ptr<const text::Tokenizer> load_tokenizer(const std::filesystem::path& path);

}  // namespace torchcdk
