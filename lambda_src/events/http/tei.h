#pragma once

#include <string>

#include "events/http/event.h"
#include "events/http/text_tasks.h"

// The routes of Hugging Face's text-embeddings-inference.
namespace torchcdk::tei {

std::string embed(const peer::Call& call);
std::string rerank(const peer::Call& call);
std::string predict(const peer::Call& call);
std::string info(const Handler& handler);

/// `[{"score", "label"}]`
std::string predictions(const Classes& classes);

HttpReply error_reply(const Error& error);

}  // namespace torchcdk::tei
