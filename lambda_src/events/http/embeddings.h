#pragma once

#include <string>
#include <string_view>

#include "events/http/openai.h"
#include "events/http/tei.h"

// The routes of the tasks that embed a text. `field` is where the task's request has that text.
namespace torchcdk::embeddings {

/// text-embeddings-inference's /embed.
std::string for_tei(const peer::Call& call, std::string_view field);
std::string for_openai(const peer::Call& call, std::string_view field);

std::string model_type(const Handler& handler);

}  // namespace torchcdk::embeddings
