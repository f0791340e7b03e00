#include "events/http/embeddings.h"
#include "events/http/pipeline.h"

namespace torchcdk::multimodal_embedder {
namespace {

std::string tei_embed(const peer::Call& call) { return embeddings::for_tei(call, "text"); }

std::string openai_embed(const peer::Call& call) { return embeddings::for_openai(call, "text"); }

/// Hugging Face's request does not name its task, but only an image comes with labels.
std::string either_pipeline(const peer::Call& call) {
  const bool has_labels = call.options().find("candidate_labels") || call.options().find("labels");
  return has_labels ? pipeline::zero_shot(call) : tei_embed(call);
}

}  // namespace

TaskRoutes routes() {
  return {.routes = {{"embed", &tei::dialect, tei_embed},
                     {"v1/embeddings", &openai::dialect, openai_embed},
                     {pipeline::path, &tei::dialect, either_pipeline}},
          .model_type = embeddings::model_type};
}

}  // namespace torchcdk::multimodal_embedder
