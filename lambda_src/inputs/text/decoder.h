#pragma once

#include <cstddef>
#include <filesystem>

#include "core/setting.h"
#include "inputs/input.h"

namespace torchcdk {

/// Loads a packed tokenizer. The decoder gives ids and attention mask, each
/// int64 [1, tokens], with at most `max_length` tokens, special ones included. It cuts a
/// longer text as `Cutting` says.
Decoder text_decoder(const std::filesystem::path& tokenizer, std::size_t max_length);

/// The same, with the asset that a plan names.
Decoder planned_text_decoder(const Setting& options, std::size_t most_tokens);

}  // namespace torchcdk
