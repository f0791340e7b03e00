#pragma once

#include <optional>
#include <span>

#include "tasks/task.h"

// The task whose requests are the rows of a table. Its reply is that of `tensors`, and the columns
// that are kept.
namespace torchcdk::tables {

/// The model's inputs for one row.
Tensors read(const Table& table, const Request& request);

/// The columns that go into the row's reply.
Reply kept(const Table& table, const Request& request);

/// Rows that have been read, to be answered many at a time. Nothing if the model cannot do that.
std::optional<Stretches> stretches(const TaskService& service, std::span<const TableRow> rows);

}  // namespace torchcdk::tables
