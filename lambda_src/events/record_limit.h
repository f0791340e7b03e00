#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/limits.h"
#include "core/stoppable.h"

namespace torchcdk {

/// A short line or row takes many times its text, so the size of a body is not bound enough.
template <class Record>
void add_record(std::vector<Record>& records, Record record) {
  keep_to_deadline(sizeof(Record));
  const std::size_t most = limits::tensor_bytes() / sizeof(Record) / 2;
  if (records.size() == most) {
    throw Error(ErrorKind::too_large, "The batch has more than " + std::to_string(most) +
                                          " items. Split it, or score it with a bulk job.");
  }
  records.push_back(std::move(record));
}

}  // namespace torchcdk
