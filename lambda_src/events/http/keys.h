#pragma once

#include <array>
#include <string_view>

#include "events/http/event.h"

namespace torchcdk {

using Sha256 = std::array<unsigned char, 32>;

Sha256 sha256_of(std::string_view bytes);

/// Takes the same time wherever the two differ.
bool same_digest(const Sha256& one, const Sha256& other);

/// Throws `unauthorized` unless AWS authenticated the request, or it bears a key of
/// TORCHCDK_KEY_HASHES, or is a health check, or TORCHCDK_PUBLIC is 1 and no hashes are set.
/// Malformed hashes are an `init_error` for all but the first kind.
void check_key(const HttpEvent& event, bool is_health_check);

/// The same for a web request that is no HttpEvent, and so can bear no key.
void refuse_unguarded_door(Json event);

}  // namespace torchcdk
