#include "outputs/table_text.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/json_text.h"
#include "outputs/csv.h"

namespace torchcdk {
namespace {

/// In quotes only where it must be, so that a line reads as its request did.
void append_cell(std::string& out, std::string_view text) {
  const auto splits = [](unsigned char c) { return c < ' ' || c == ',' || c == ';' || c == '"'; };
  if (std::ranges::none_of(text, splits) && trimmed(text) == text && !is_formula(text)) {
    out += text;
  } else {
    append_csv_text(out, text);
  }
}

void append_answer(std::string& out, const ReplyField& field) {
  if (const auto* classes = std::get_if<Classes>(&field.value)) {
    append_cell(out, classes->at(0).label);
    out += ',';
    append_number(out, classes->at(0).probability);
    out += ',';
    return;
  }
  const auto& tensor = std::get<Tensor>(field.value);
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    append_element(out, tensor, i);
    out += ',';
  }
}

}  // namespace

Reply kept_fields(const Table& table, const TableRow& row) {
  Reply fields;
  for (std::size_t i = 0; i < row.kept.size(); ++i) {
    const auto& [text, is_json] = row.kept[i];
    fields.push_back({table.names()[table.kept()[i]], text, is_json ? Form::json : Form::flat});
  }
  return fields;
}

std::string kept_members(const Table& table, const TableRow& row) {
  std::string members;
  for (std::size_t i = 0; i < row.kept.size(); ++i) {
    const auto& [text, is_json] = row.kept[i];
    members += json_string(table.names()[table.kept()[i]]);
    members += ':';
    members += is_json ? text : json_string(text);
    members += ',';
  }
  return members;
}

TableCsv::TableCsv(const Table& table, const Output& output, const Manifest& manifest) {
  for (const std::size_t name : table.kept()) {
    append_cell(header_, table.names()[name]);
    header_ += ',';
  }
  const auto count = manifest.fit.findings.find("predictions");
  if (output.form == Form::classes) {
    answer_cells_ = 2;
    header_ += "label,probability,";
  } else if (count == manifest.fit.findings.end()) {
    header_ += "prediction,";
  } else {
    answer_cells_ = parse_number<std::size_t>(count->second).value_or(1);
    for (std::size_t i = 0; i < answer_cells_; ++i) {
      header_ += "prediction_" + std::to_string(i) + ',';
    }
  }
  header_ += "error\n";
}

std::string TableCsv::line(const TableRow& row, const Outcome& outcome) const {
  std::string out;
  for (const auto& [text, is_json] : row.kept) {
    if (!is_json || text != "null") append_cell(out, text);
    out += ',';
  }
  if (const auto* error = std::get_if<Error>(&outcome)) {
    out.append(answer_cells_, ',');
    append_cell(
        out, (row.number == 0 ? "" : "Row " + std::to_string(row.number) + ": ") + error->what());
  } else {
    append_answer(out, std::get<Reply>(outcome).at(0));
  }
  out += '\n';
  return out;
}

}  // namespace torchcdk
