#pragma once

#include <string>
#include <string_view>

#include "outputs/reply.h"

namespace torchcdk {

/// The pair of a reply's fields and a request, for `marshal.loads` in the hooks' pinned Python.
/// A field of floats has the values that its JSON spells, since Python is slow to read those from
/// text. Any other field, and the request, are the bytes of their JSON. Throws `long_reply`.
std::string marshalled(const Reply& reply, std::string_view request);

}  // namespace torchcdk
