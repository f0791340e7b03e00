#include "events/http/keys.h"

#include <rhash.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "core/ascii.h"
#include "core/environment.h"
#include "core/error.h"

namespace torchcdk {
namespace {

std::optional<Sha256> digest_from_hex(std::string_view hex) {
  Sha256 digest{};
  if (hex.size() != 2 * digest.size()) return std::nullopt;
  for (std::size_t i = 0; i < digest.size(); ++i) {
    const auto byte = parse_number<unsigned char>(hex.substr(2 * i, 2), 16);
    if (!byte) return std::nullopt;
    digest[i] = *byte;
  }
  return digest;
}

std::vector<Sha256> read_key_hashes(std::string_view text) {
  std::vector<Sha256> hashes;
  for (auto left = std::ranges::count(text, ',') + 1; left > 0; --left) {
    const auto hash = digest_from_hex(trimmed(take_until(text, ',')));
    if (!hash) {
      // The entry is not quoted, since it may be a key that was pasted in place of its hash.
      throw init_error("Entry " + std::to_string(hashes.size() + 1) +
                       " of TORCHCDK_KEY_HASHES is not a SHA-256 of 64 hex digits, so no key is "
                       "accepted. `torchcdk key` prints a key and its hash.");
    }
    hashes.push_back(*hash);
  }
  return hashes;
}

std::string_view bearer_key(std::string_view authorization) {
  authorization = trimmed(authorization);
  return lower_case(take_until(authorization, ' ')) == "bearer" ? trimmed(authorization) : "";
}

/// `variable` would take an empty value for none, and a slip in a script would open the door.
const char* listed_hashes() { return std::getenv("TORCHCDK_KEY_HASHES"); }

bool is_public() { return listed_hashes() == nullptr && variable("TORCHCDK_PUBLIC") == "1"; }

Error closed_to_anonymous() {
  return {ErrorKind::unauthorized,
          "This function answers no anonymous HTTP request. Its owner can require IAM or an "
          "authorizer, list keys in TORCHCDK_KEY_HASHES, or open it with TORCHCDK_PUBLIC=1."};
}

}  // namespace

Sha256 sha256_of(std::string_view bytes) {
  [[maybe_unused]] static const bool ready = (rhash_library_init(), true);
  Sha256 digest{};
  if (rhash_msg(RHASH_SHA256, bytes.data(), bytes.size(), digest.data()) < 0)
    throw std::bad_alloc();
  return digest;
}

bool same_digest(const Sha256& one, const Sha256& other) {
  volatile unsigned difference = 0;  // so that the compiler cannot leave the loop early
  for (std::size_t i = 0; i < one.size(); ++i) {
    difference = difference | (unsigned{one[i]} ^ unsigned{other[i]});
  }
  return difference == 0;
}

void refuse_unguarded_door(Json event) {
  const auto context = member(event, "requestContext");
  const bool is_door =
      (member(event, "raw_path") && member(event, "headers")) ||
      (context && (member(*context, "connectionId") || member(*context, "serviceNetworkArn")));
  if (!is_door || is_public() || HttpEvent(event).authenticated_by_aws()) return;
  if (listed_hashes() == nullptr) throw closed_to_anonymous();
  throw Error(ErrorKind::unauthorized,
              "This function needs a key, and takes none from a WebSocket API or VPC Lattice.");
}

void check_key(const HttpEvent& event, bool is_health_check) {
  if (is_public() || event.authenticated_by_aws()) return;
  const char* listed = listed_hashes();
  if (listed == nullptr) {
    if (is_health_check) return;
    throw closed_to_anonymous();
  }
  const auto hashes = read_key_hashes(listed);
  if (is_health_check) return;

  const auto authorization = event.header("authorization");
  const auto key = bearer_key(authorization);
  if (key.empty()) {
    throw Error(ErrorKind::unauthorized,
                "This function needs a key. Send the header \"Authorization: Bearer KEY\".");
  }
  const Sha256 digest = sha256_of(key);
  const auto is_its_hash = [&](const Sha256& hash) { return same_digest(hash, digest); };
  if (std::ranges::count_if(hashes, is_its_hash) == 0) {
    throw Error(ErrorKind::unauthorized, "The key is not one of this function's.");
  }
}

}  // namespace torchcdk
