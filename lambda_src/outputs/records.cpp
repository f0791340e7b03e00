#include "outputs/records.h"

#include <utility>

#include "core/stoppable.h"

namespace torchcdk {
namespace {

void append_classes(ReplyRecords& records, const Classes& classes) {
  for (const auto& scored : classes) {
    keep_to_deadline(sizeof scored);
    records.push_back({number_field("index", scored.index),
                       {"label", scored.label},
                       number_field("probability", scored.probability)});
  }
}

RecordTable holding(ReplyRecords records, Shape shape) {
  auto made = std::make_unique<const ReplyRecords>(std::move(records));
  const std::span<const Reply> view(*made);
  return {view, std::move(shape), std::move(made)};
}

}  // namespace

std::optional<RecordTable> table_of(const ReplyField& field) {
  if (const auto* records = std::get_if<ReplyRecords>(&field.value)) {
    return RecordTable{*records, {std::ssize(*records)}};
  }
  ReplyRecords made;
  if (const auto* classes = std::get_if<Classes>(&field.value)) {
    append_classes(made, *classes);
    return holding(std::move(made), {std::ssize(*classes)});
  }
  const auto* rows = std::get_if<ClassRows>(&field.value);
  if (rows == nullptr) return std::nullopt;
  for (const auto& row : *rows) append_classes(made, row);
  return holding(std::move(made),
                 {std::ssize(*rows), rows->empty() ? 0 : std::ssize(rows->front())});
}

}  // namespace torchcdk
