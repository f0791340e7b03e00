#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/json.h"
#include "inputs/text/vocabulary.h"

// What the readers of a tokenizer.json's stages share.
namespace torchcdk::text {

[[noreturn]] inline void refuse(std::string_view what) {
  throw init_error("\"" + std::string(what) + "\" is not supported.");
}

inline bool flag(Json object, std::string_view key, bool otherwise = false) {
  const auto value = member(object, key);
  return value ? static_cast<bool>(*value) : otherwise;
}

inline TokenId read_id(Json id) { return static_cast<TokenId>(static_cast<std::uint64_t>(id)); }

}  // namespace torchcdk::text
