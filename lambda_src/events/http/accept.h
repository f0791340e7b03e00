#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace torchcdk {

enum class ReplyFormat : std::uint8_t { json, json_lines, csv, npy, png, jpeg, events };

struct ReplyType {
  ReplyFormat format;
  std::string media_type;  ///< as the client spelled it, where a format has several names
};

/// The offer that an Accept header likes best: by q-value, then one that it names over one that a
/// wildcard covers, then by its own order, then by that of the offers. Throws `not_acceptable`.
ReplyType negotiate(std::string_view accept, std::initializer_list<ReplyFormat> offers);

}  // namespace torchcdk
