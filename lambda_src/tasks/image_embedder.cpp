#include "tasks/image_embedder.h"

#include <numeric>

#include "inputs/request_fields.h"
#include "outputs/presets.h"
#include "tasks/photos.h"

namespace torchcdk {
namespace {

/// From [1, channels, height, width].
Tensor channel_means(const Tensor& map) {
  const std::int64_t channels = map.shape()[1];
  Tensor means(DType::f32, {1, channels});
  const Tensor planes = map.reshaped({channels, map.shape()[2] * map.shape()[3]});
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const auto values = planes.rows(channel, 1).values<float>();
    means.values<float>()[channel] = static_cast<float>(
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size()));
  }
  return means;
}

}  // namespace

TaskFunction image_embedder_task() {
  return [](const TaskService& service, const Request& request) {
    if (RequestFields(request).has("text") && !photos::is_in(service, request)) {
      throw bad_field("text",
                      "The function embeds only images. For texts too, a model such as CLIP needs "
                      "`handler: multimodal_embedder`.");
    }
    const auto finish = [service](std::span<const ModelOutputs> rows) {
      const Output& field = service.outputs.front();
      Tensor states = photos::output(service, rows.front(), "states");
      if (states.shape().size() == 4) states = channel_means(states);
      return Reply{{field.name, embedding(states, field.pooling, {}, field.unit_length)}};
    };
    return PreparedRequest{{photos::read(service, request).inputs}, finish};
  };
}

}  // namespace torchcdk
