#include "tasks/photos.h"

#include <algorithm>
#include <array>
#include <utility>

#include "inputs/read.h"
#include "outputs/fields.h"

namespace torchcdk::photos {

bool is_in(const TaskService& service, const Request& request) {
  const RequestFields fields(request);
  const auto names = std::to_array<std::string_view>(
      {service.inputs.front().name, "data", "body", "inputs", "b64"});
  return std::ranges::any_of(names, [&](std::string_view name) { return fields.has(name); });
}

Photo read(const TaskService& service, const Request& request) {
  Input input = service.inputs.front();
  const auto* decoder = service.inputs.front().decoder.target<ImageDecoder>();
  if (decoder == nullptr) throw model_error("This task needs an input with an `image_decoder`.");
  Photo photo;
  input.decoder = [&](std::string_view file) {
    DecodedImage image = decoder->read(file);
    photo.placement = image.placement;
    return Tensors{std::move(image.tensor)};
  };
  photo.inputs = read_inputs({&input, 1}, request);
  return photo;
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
