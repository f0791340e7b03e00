#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "outputs/reply.h"

namespace torchcdk {

/// Records in the shape that an array of them has. Each format writes these, and no other list.
struct RecordTable {
  std::span<const Reply> records;  ///< views the field's own, or `made`
  Shape shape;
  std::unique_ptr<const ReplyRecords> made;
};

/// The field's classes or records, or nothing if it holds a tensor or a text.
std::optional<RecordTable> table_of(const ReplyField& field);

}  // namespace torchcdk
