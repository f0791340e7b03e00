#pragma once

#include <cstddef>
#include <string>

#include "outputs/reply.h"

namespace torchcdk {

/// A tensor gives a row for each entry of its first axis; records give a header and a row each.
/// Throws `too_large` as soon as the text is past `max_bytes`.
std::string to_csv(const ReplyField& field, std::size_t max_bytes);

}  // namespace torchcdk
