#include "outputs/records.h"

namespace torchcdk {
namespace {

void append_classes(ReplyRecords& records, const Classes& classes) {
  for (const auto& scored : classes) {
    records.push_back({number_field("index", scored.index),
                       {"label", scored.label},
                       number_field("probability", scored.probability)});
  }
}

}  // namespace

std::optional<RecordTable> table_of(const ReplyField& field) {
  RecordTable table;
  if (const auto* records = std::get_if<ReplyRecords>(&field.value)) {
    table = {*records, {std::ssize(*records)}};
  } else if (const auto* classes = std::get_if<Classes>(&field.value)) {
    append_classes(table.records, *classes);
    table.shape = {std::ssize(*classes)};
  } else if (const auto* rows = std::get_if<ClassRows>(&field.value)) {
    for (const auto& row : *rows) append_classes(table.records, row);
    table.shape = {std::ssize(*rows), rows->empty() ? 0 : std::ssize(rows->front())};
  } else {
    return std::nullopt;
  }
  return table;
}

}  // namespace torchcdk
