#pragma once

#include <string>

#include "events/http/text_tasks.h"

// Hugging Face's inference API, whose replies are those of transformers' pipelines.
namespace torchcdk::pipeline {

/// The reply of the pipeline that is the function's task, to `{"inputs", "parameters"}`.
std::string answer(const peer::Call& call);

}  // namespace torchcdk::pipeline
