#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.h"

namespace torchcdk {

/// How an input travels in a JSON request.
enum class Encoding : std::uint8_t {
  list,    ///< numbers or booleans, flat or nested
  base64,  ///< the bytes of a uint8 tensor
  image,   ///< an image file, in base64
  text,    ///< a string
  audio,   ///< an audio file, in base64
};

/// One entry of a declared shape: a size, -1 for any size, or the name of a request field.
using Dimension = std::variant<std::int64_t, std::string>;

/// Turns a file or UTF-8 text into tensors. The caller puts the field's name on errors.
using Decoder = std::function<Tensors(std::string_view)>;

/// One input of the settings. The order of work is reshape, cast, divide, normalize.
struct Input {
  std::string name;
  Encoding encoding = Encoding::list;
  DType type = DType::u8;
  std::vector<Dimension> shape;
  std::vector<std::string> columns;
  Decoder decoder;
  std::optional<DType> cast;
  std::optional<double> divide;
  std::vector<double> means;
  std::vector<double> stddevs;
  /// The height and width that an image is padded to with zeros, last of all.
  Shape pad;
  std::string prompt;           ///< put before a text
  std::size_t most_tokens = 0;  ///< of a text, also one in an image's place, that a task reads
  /// What a request that leaves it out gets. Such inputs come after all the others.
  std::optional<std::string> default_json;
};

}  // namespace torchcdk
