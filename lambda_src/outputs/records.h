#pragma once

#include <cstddef>
#include <optional>

#include "outputs/reply.h"

namespace torchcdk {

/// Records in the shape that an array of them has. Each format writes these, and no other list.
struct RecordTable {
  ReplyRecords records;
  Shape shape;
};

/// The field's classes or records, or nothing if it holds a tensor or a text.
std::optional<RecordTable> table_of(const ReplyField& field);

}  // namespace torchcdk
