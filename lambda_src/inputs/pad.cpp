#include "inputs/pad.h"

#include <algorithm>

#include "core/error.h"

namespace torchcdk {

Tensor pad_image(const Tensor& image, const Input& input) {
  if (input.pad.empty()) return image;
  const std::int64_t channels = image.shape().at(1);
  const std::int64_t height = image.shape().at(2);
  const std::int64_t width = image.shape().at(3);
  if (height > input.pad.at(0) || width > input.pad.at(1)) {
    throw Error(ErrorKind::invalid_input, "The image comes to " + to_string({height, width}) +
                                              ", which is larger than its `pad` of " +
                                              to_string(input.pad) + ".");
  }
  Tensor whole(image.type(), {1, channels, input.pad[0], input.pad[1]});
  std::ranges::fill(whole.bytes(), std::byte{});
  const auto size = static_cast<std::int64_t>(size_of(image.type()));
  for (std::int64_t row = 0; row < channels * height; ++row) {
    const std::int64_t place = row / height * input.pad[0] + row % height;
    std::ranges::copy(image.bytes().subspan(row * width * size, width * size),
                      whole.bytes().begin() + place * input.pad[1] * size);
  }
  return whole;
}

}  // namespace torchcdk
