#include "events/table_batch.h"

#include <algorithm>
#include <utility>

#include "events/batch_text.h"
#include "events/record_limit.h"
#include "handler/passes.h"
#include "inputs/table/table_csv.h"
#include "outputs/table_text.h"

namespace torchcdk {
namespace {

void predict_each(Handler& handler, std::span<const TableRow> rows, std::size_t first,
                  const OutcomeSink& sink, Context& context) {
  const auto source = [&](std::size_t index) {
    if (const auto* error = std::get_if<Error>(&rows[index].values)) throw *error;
    return std::get<Tensor>(rows[index].values);
  };
  const auto pass_on = [&](std::size_t index, Outcome outcome) {
    sink(first + index, std::move(outcome));
  };
  predict_batch(handler, rows.size(), source, pass_on, context);
}

/// The answers to the good rows, from one pass. Nothing if any of them fails.
std::optional<ReplyField> predict_together(Handler& handler, std::span<const TableRow> rows,
                                           Passes& passes) try {
  std::vector<std::span<const double>> good;
  for (const TableRow& row : rows) {
    if (const auto* values = std::get_if<Tensor>(&row.values)) {
      good.emplace_back(values->values<double>());
    }
  }
  if (good.size() < 2) return std::nullopt;
  const Tensors inputs = handler.spec().table->inputs(good);
  ReplyField field = std::move(handler.postprocess(inputs, passes.run(inputs)).at(0));
  const auto* classes = std::get_if<ClassRows>(&field.value);
  const auto* numbers = std::get_if<Tensor>(&field.value);
  const bool is_whole = classes != nullptr
                            ? classes->size() == good.size()
                            : numbers != nullptr && numbers->shape().at(0) == std::ssize(good);
  return is_whole ? std::optional(std::move(field)) : std::nullopt;
} catch (...) {
  return std::nullopt;
}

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

}  // namespace

TableRows rows_of_csv(const Table& table, std::string_view text) {
  TableRows rows;
  TableFile file(table, text);
  file.read(text.substr(file.offset()), file.first_row(),
            [&](TableRow row) { add_record(rows, std::move(row)); });
  refuse_totals(rows, file.totals().row());
  return rows;
}

TableRows rows_of_list(const Table& table, simdjson::dom::array list, std::optional<Json> columns) {
  TableRows rows;
  read_json_rows(table, list, columns, [&](TableRow row) { add_record(rows, std::move(row)); });
  return rows;
}

TableRows rows_of_json(const Table& table, Json request) {
  const auto held = table_in(table, request);
  if (!held) return {row_of(table, request)};
  if (held->is_string()) return rows_of_csv(table, std::string_view(*held));
  return rows_of_list(table, simdjson::dom::array(*held), member(request, "columns"));
}

TableRow row_of_line(const Table& table, std::string_view line) {
  try {
    return row_of(table, table_document(line).root());
  } catch (const Error& error) {
    return {error, std::vector<KeptValue>(table.kept().size())};
  }
}

// A row is so little work that the scheduler's own would be most of it. So stretches of rows are
// encoded straight into one pass, and the scheduler gets only those in which something fails.
void predict_rows(Handler& handler, std::span<const TableRow> rows, const OutcomeSink& sink,
                  Context& context) {
  const Spec& spec = handler.spec();
  const std::size_t row_work = spec.table->stacked_width();
  const bool stacks = handler.manifest().rows_independent && spec.options.stock_steps &&
                      spec.outputs.at(0).operations.empty() && row_work > 0;
  Passes passes(handler, context);
  std::size_t first = 0;
  for (passes.expect(rows.size()); stacks && first < rows.size() && passes.has_time();) {
    const auto count = std::clamp<std::size_t>(handler.pace().affordable() / row_work, 1,
                                               std::min(rows.size() - first, most_rows_in_pass));
    const auto stretch = rows.subspan(first, count);
    if (auto together = predict_together(handler, stretch, passes)) {
      const StageTimer timer(context.postprocess);
      for (std::size_t row = 0, answered = 0; row < count; ++row) {
        const auto* error = std::get_if<Error>(&stretch[row].values);
        sink(first + row, error != nullptr ? Outcome(*error) : take_answer(*together, answered++));
      }
    } else {
      predict_each(handler, stretch, first, sink, context);
    }
    first += count;
    passes.expect(rows.size() - first);
  }
  predict_each(handler, rows.subspan(first), first, sink, context);
}

std::string answer_rows(Handler& handler, std::span<const TableRow> rows, TableForm form,
                        Context& context, std::size_t max_bytes, const ErrorWatcher& watcher) {
  const Table& table = *handler.spec().table;
  const TableCsv csv(table, handler.spec().outputs.at(0), handler.manifest());
  BatchText text(form == TableForm::csv ? csv.header() : "", max_bytes);
  if (form == TableForm::json) text.add(R"({"predictions":[)");
  const auto append = [&](std::size_t index, const Outcome& outcome) {
    const TableRow& row = rows[index];
    if (const auto* error = std::get_if<Error>(&outcome); error != nullptr && watcher) {
      watcher(*error);
    }
    if (form == TableForm::csv) return text.add(csv.line(row, outcome));
    if (form == TableForm::json && index > 0) text.add(",");
    const auto number = row.number == 0 ? "" : R"("row":)" + std::to_string(row.number) + ",";
    text.add(outcome, number + kept_members(table, row));
    if (form == TableForm::json_lines) text.add("\n");
  };
  predict_rows(handler, rows, append, context);
  if (form == TableForm::json) text.add("]}");
  return std::move(text).finish();
}

}  // namespace torchcdk
