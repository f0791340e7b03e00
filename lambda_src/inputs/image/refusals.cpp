#include "inputs/image/refusals.h"

#include <new>
#include <string>

#include "core/limits.h"
#include "core/memory.h"

namespace torchcdk::image {

Error truncated(std::string_view format) {
  return invalid_input("The " + std::string(format) + " file is truncated. Send the whole file.");
}

Error unreadable(std::string_view format, std::string_view cause) {
  return invalid_input("The " + std::string(format) +
                       " file cannot be read: " + std::string(cause) + ".");
}

void require_pixels(ImageSize size) {
  const auto described = [&] {
    return "The image is " + std::to_string(size.width) + "x" + std::to_string(size.height);
  };
  if (size.width <= 0 || size.height <= 0) {
    throw invalid_input(described() + ", so it has no pixels.");
  }
  if (size.width > static_cast<std::int64_t>(limits::image_pixels) / size.height) {
    throw too_large(described() + ", which is over the limit of " +
                    std::to_string(limits::image_pixels / 1'000'000) +
                    " megapixels. Scale it down first.");
  }
}

void require_memory(std::int64_t bytes) {
  const std::size_t limit = limits::tensor_bytes();
  if (static_cast<std::size_t>(bytes) <= limit) {
    if (!has_room(bytes)) throw std::bad_alloc();
    return;
  }
  throw too_large("Decoding the image takes " + std::to_string(bytes) +
                  " bytes, and the limit is " + std::to_string(limit) +
                  ". Scale it down, or give the function more memory.");
}

}  // namespace torchcdk::image
