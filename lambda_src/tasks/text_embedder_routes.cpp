#include "events/http/embeddings.h"
#include "events/http/pipeline.h"

namespace torchcdk::text_embedder {
namespace {

std::string tei_embed(const peer::Call& call) { return embeddings::for_tei(call, "data"); }

std::string openai_embeddings(const peer::Call& call) {
  return embeddings::for_openai(call, "data");
}

}  // namespace

TaskRoutes routes() {
  return {
      .suits =
          [](const Handler& handler) { return turns_text_into(handler.spec(), Form::embedding); },
      .routes = {{"embed", &tei::dialect, tei_embed},
                 {"v1/embeddings", &openai::dialect, openai_embeddings},
                 {pipeline::path, &tei::dialect, tei_embed}},
      .model_type = embeddings::model_type};
}

}  // namespace torchcdk::text_embedder
