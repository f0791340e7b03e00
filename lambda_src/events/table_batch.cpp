#include "events/table_batch.h"

#include <utility>

#include "events/batch_text.h"
#include "inputs/table/table_csv.h"
#include "outputs/table_text.h"

namespace torchcdk {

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

void predict_rows(Handler& handler, std::span<const TableRow> rows, const OutcomeSink& sink,
                  Context& context) {
  const auto source = [&](std::size_t index) {
    if (const auto* error = std::get_if<Error>(&rows[index].values)) throw *error;
    return std::get<Tensor>(rows[index].values);
  };
  predict_batch(handler, rows.size(), source, sink, context, handler.stretches(rows));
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
