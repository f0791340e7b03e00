#include "tasks/photos.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/stoppable.h"
#include "inputs/read.h"
#include "outputs/fields.h"

namespace torchcdk::photos {
namespace {

std::vector<Between> positions(std::int64_t photo, double first, double extent,
                               std::int64_t count) {
  std::vector<Between> found(photo);
  for (std::int64_t pixel = 0; pixel < photo; ++pixel) {
    keep_to_deadline(1);
    const double share =
        first + extent * (static_cast<double>(pixel) + 0.5) / static_cast<double>(photo);
    const double at =
        std::clamp(share * static_cast<double>(count) - 0.5, 0.0, static_cast<double>(count - 1));
    const auto before = static_cast<std::int64_t>(at);
    found[pixel] = {before, std::min(before + 1, count - 1),
                    static_cast<float>(at - std::floor(at))};
  }
  return found;
}

}  // namespace

bool is_in(const TaskService& service, const Request& request) {
  const RequestFields fields(request);
  const auto names = std::to_array<std::string_view>(
      {service.inputs.front().name, "data", "body", "inputs", "b64"});
  return std::ranges::any_of(names, [&](std::string_view name) { return fields.has(name); });
}

Photo read(const TaskService& service, const Request& request, std::string* file) {
  std::vector<Input> inputs(service.inputs.begin(), service.inputs.end());
  const auto input = std::ranges::find(inputs, Encoding::image, &Input::encoding);
  const Decoder own = input == inputs.end() ? nullptr : input->decoder;
  const auto* decoder = own.target<ImageDecoder>();
  if (decoder == nullptr) throw model_error("This task needs an input with an `image_decoder`.");
  Photo photo;
  input->decoder = [&](std::string_view sent) {
    DecodedImage image = decoder->read(sent);
    if (file != nullptr) *file = sent;
    photo.placement = image.placement;
    return Tensors{std::move(image.tensor)};
  };
  photo.inputs = read_inputs(inputs, request);
  return photo;
}

Grid grid_over(ImageSize map, const Placement& at) {
  const auto along = [&](std::int64_t ImageSize::* side, std::int64_t offset) {
    const auto input = static_cast<double>(at.input.*side);
    return positions(at.photo.*side, static_cast<double>(offset) / input,
                     static_cast<double>(at.resized.*side) / input, map.*side);
  };
  return {along(&ImageSize::height, at.top), along(&ImageSize::width, at.left)};
}

Tensor output(const TaskService& service, const ModelOutputs& outputs, std::string_view role) {
  return select_output(outputs, service.finding(role)).tensor.to(DType::f32);
}

Reply class_record(const TaskService& service, std::int64_t index) {
  const bool is_named = index >= 0 && index < std::ssize(service.labels);
  return {number_field("index", index),
          {"label", is_named ? service.labels[index] : std::to_string(index)}};
}

}  // namespace torchcdk::photos
