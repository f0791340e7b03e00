#include "events/http/pipeline.h"

namespace torchcdk::zero_shot_classifier {

TaskRoutes routes() { return {.routes = {{pipeline::path, &tei::dialect, pipeline::zero_shot}}}; }

}  // namespace torchcdk::zero_shot_classifier
