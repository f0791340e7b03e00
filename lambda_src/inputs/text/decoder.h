#pragma once

#include <cstddef>
#include <filesystem>

#include "inputs/input.h"

namespace torchcdk {

/// Loads a tokenizer.json or a packed tokenizer. The decoder gives ids and attention mask, each
/// int64 [1, tokens], with at most `max_length` tokens, special ones included. It cuts a
/// longer text as `Cutting` says.
Decoder text_decoder(const std::filesystem::path& tokenizer, std::size_t max_length);

}  // namespace torchcdk
