#pragma once

#include <filesystem>

#include "inputs/text/tokenizer.h"

namespace torchcdk::text {

/// Maps a tokenizer that torchcdk/codegen/packed_tokenizer.py wrote, which gives the layout.
Tokenizer map_tokenizer(const std::filesystem::path& path);

}  // namespace torchcdk::text
