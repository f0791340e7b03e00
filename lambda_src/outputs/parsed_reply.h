#pragma once

#include <cstddef>
#include <string>

#include "core/json.h"
#include "outputs/reply.h"

// A reply that comes as JSON, in the kinds that other formats and peers' routes can read.
namespace torchcdk {

/// What fits no such kind stays JSON. `earlier` is the task's own field of that name, if any.
ReplyField parsed_field(std::string name, Json value, const ReplyField* earlier = nullptr);

/// A reply that is written as this value alone. Where it needs a name, that is "result".
Reply whole_reply(Json value);

/// Every field as a column of one record, for CSV and NPY. An object or a list of them is its JSON.
ReplyField as_one_record(Reply reply, std::size_t max_bytes);

}  // namespace torchcdk
