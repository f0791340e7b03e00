#pragma once

#include <cstddef>
#include <string>

#include "outputs/reply.h"

namespace torchcdk {

/// A file that `numpy.load` reads without pickle: a tensor in its own type and shape, or an array
/// of records, such as `index`, `label` and `probability`. Throws `long_reply` past `max_bytes`.
std::string to_npy(const ReplyField& field, std::size_t max_bytes);

}  // namespace torchcdk
