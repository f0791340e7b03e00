#pragma once

#include <string>

#include "events/http/event.h"
#include "events/http/text_tasks.h"

// Cohere's rerank API.
namespace torchcdk::cohere {

/// Version 2 dropped version 1's documents as objects and `return_documents`; both take them here.
std::string rerank(const peer::Call& call, int version);

HttpReply error_reply(const Error& error);

}  // namespace torchcdk::cohere
