#include "core/base64.h"

#include <simdutf.h>

#include "core/error.h"

namespace torchcdk {

std::string decode_base64(std::string_view text) {
  std::size_t start = 0;
  if (const auto comma = text.starts_with("data:") ? text.find(',') : text.npos;
      comma != text.npos) {
    start = comma + 1;
    text.remove_prefix(start);
  }
  std::string bytes(simdutf::maximal_binary_length_from_base64(text.data(), text.size()), '\0');
  const auto result = simdutf::base64_to_binary(text.data(), text.size(), bytes.data(),
                                                simdutf::base64_default_or_url);
  if (result.error == simdutf::INVALID_BASE64_CHARACTER) {
    throw invalid_input("This is not base64: character " +
                        std::to_string(start + result.count + 1) + " does not belong there.");
  }
  if (result.error != simdutf::SUCCESS) {
    throw invalid_input("This is not base64: it ends in the middle of a byte.");
  }
  bytes.resize(result.count);
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string text(simdutf::base64_length_from_binary(bytes.size()), '\0');
  simdutf::binary_to_base64(bytes.data(), bytes.size(), text.data());
  return text;
}

}  // namespace torchcdk
