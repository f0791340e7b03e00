#include "tasks/tables.h"

#include <utility>

#include "inputs/table/table_json.h"
#include "outputs/table_text.h"
#include "tasks/tensors.h"

namespace torchcdk::tables {
namespace {

Reply take_answer(ReplyField& together, std::size_t row) {
  Reply reply(1);
  reply[0].name = together.name;
  if (auto* classes = std::get_if<ClassRows>(&together.value)) {
    reply[0].value = std::move((*classes)[row]);
    return reply;
  }
  Tensor numbers = std::get<Tensor>(together.value).rows(static_cast<std::int64_t>(row), 1);
  reply[0].form = numbers.size() == 1 ? Form::item : Form::flat;
  reply[0].value = std::move(numbers);
  return reply;
}

/// Nothing, unless `together` has an answer for each of the `good` rows.
PreparedStretch::NextOutcome outcomes_of(std::span<const TableRow> rows, std::size_t good,
                                         ReplyField together) {
  const auto* classes = std::get_if<ClassRows>(&together.value);
  const auto* numbers = std::get_if<Tensor>(&together.value);
  const bool is_whole = classes != nullptr
                            ? classes->size() == good
                            : numbers != nullptr && std::cmp_equal(numbers->shape().at(0), good);
  if (!is_whole) return nullptr;
  return [row = rows.begin(), answered = std::size_t{0}, together = std::move(together)]() mutable {
    const auto* error = std::get_if<Error>(&(row++)->values);
    return error != nullptr ? Outcome(*error) : take_answer(together, answered++);
  };
}

std::optional<PreparedStretch> prepare(const TaskService& service, std::span<const TableRow> rows) {
  std::vector<std::span<const double>> good;
  for (const TableRow& row : rows) {
    if (const auto* values = std::get_if<Tensor>(&row.values)) {
      good.emplace_back(values->values<double>());
    }
  }
  if (good.size() < 2) return std::nullopt;
  const Tensors inputs = service.table->inputs(good);
  const auto finish = [service, rows, inputs, count = good.size()](const ModelOutputs& outputs) {
    return outcomes_of(rows, count, std::move(tensors_task::reply(service, inputs, outputs).at(0)));
  };
  return PreparedStretch{inputs, finish};
}

}  // namespace

Tensors read(const Table& table, const Request& request) {
  const TableRow row = row_of(table, request);
  if (const auto* error = std::get_if<Error>(&row.values)) throw *error;
  return table.inputs(std::get<Tensor>(row.values));
}

Reply kept(const Table& table, const Request& request) {
  // A batch has read its rows already, and keeps their columns itself, for its errors too.
  if (std::holds_alternative<Tensor>(request)) return {};
  return kept_fields(table, row_of(table, request));
}

std::optional<Stretches> stretches(const TaskService& service, std::span<const TableRow> rows) {
  const std::size_t work = service.table->stacked_width();
  if (work == 0 || !service.manifest.rows_independent || service.outputs.size() != 1 ||
      !service.outputs.front().operations.empty()) {
    return std::nullopt;
  }
  return Stretches{work, [service, rows](std::size_t first, std::size_t count) {
                     return prepare(service, rows.subspan(first, count));
                   }};
}

}  // namespace torchcdk::tables
