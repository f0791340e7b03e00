#pragma once

#include <cstdint>

#include "inputs/text/piece.h"

namespace torchcdk::text {

enum class NormalForm : std::uint8_t { nfc, nfd, nfkc, nfkd };

/// Normalizes as Unicode 9 does, which is the version that `tokenizers` has.
Text to_normal_form(const Piece& piece, NormalForm form);

}  // namespace torchcdk::text
