#include "events/http/pipeline.h"

namespace torchcdk::zero_shot_classifier {
namespace {

std::string zero_shot_classification(const peer::Call& call) {
  const auto parameters = pipeline::with_options(
      call, {"candidate_labels", "labels", "hypothesis_template", "multi_label", "top_k"});
  return pipeline::for_each_text(
      call, /*always_a_list=*/false, parameters, [](auto /*text*/, const Reply& reply) {
        return tei::predictions(peer::value_of<Classes>(reply, "classes"));
      });
}

}  // namespace

TaskRoutes routes() {
  return {.routes = {{pipeline::path, &tei::dialect, zero_shot_classification}}};
}

}  // namespace torchcdk::zero_shot_classifier
