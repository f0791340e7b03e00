#pragma once

#include <string>

#include "events/http/event.h"
#include "events/http/text_tasks.h"

// OpenAI's embeddings API.
namespace torchcdk::openai {

std::string embeddings(const peer::Call& call);

HttpReply error_reply(const Error& error);

}  // namespace torchcdk::openai
