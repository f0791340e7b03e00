#include "inputs/table/csv.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/json_text.h"
#include "core/limits.h"
#include "inputs/table/utf8.h"

namespace torchcdk {
namespace {

constexpr std::size_t csv_head_bytes = std::size_t{256} * 1024;

}  // namespace

Request CsvRow::request() const {
  if (const auto* error = std::get_if<Error>(&value)) throw *error;
  if (const auto* text = std::get_if<std::string>(&value)) return RawBytes{*text, true};
  return std::get<Tensor>(value);
}

CsvReader::CsvReader(const Input& input, Sink sink) : input_(&input), sink_(std::move(sink)) {}

void CsvReader::read_whole(std::string_view bytes) {
  std::string storage;
  const auto text = by_its_mark(bytes, storage);
  std::string head(text.substr(0, csv_head_bytes));
  const auto rest = text.substr(head.size());
  CsvSplitter splitter = study_head(head, text.size() < csv_head_bytes);
  splitter.feed(head);
  splitter.feed(rest);
  splitter.finish();
}

void CsvReader::read_part(std::string_view head, std::string_view part, std::size_t row) {
  std::string start(without_utf8_mark(head).substr(0, csv_head_bytes));
  CsvSplitter splitter = study_head(start, /*is_whole=*/false);
  past_first_row_ = true;
  splitter.start_at(row);
  splitter.feed(part);
  splitter.finish();
}

CsvSplitter CsvReader::study_head(std::string& head, bool is_whole) {
  refuse_binary(head);
  const char delimiter = find_delimiter(head, *input_);
  numbers_.emplace(delimiter);
  CsvSplitter preview(delimiter, [this](const CsvRecord& record) { observe(record); });
  preview.feed(head);
  if (is_whole) preview.feed("\n");
  if (layout_ && !layout_->has_header) refuse_numbered_header(head, delimiter);
  return {delimiter, [this](const CsvRecord& record) { take_record(record); }};
}

void CsvReader::observe(const CsvRecord& record) {
  if (!layout_) layout_ = find_layout(record, *input_);
  // A short row is an error anyway, and many below a very wide one would take quadratic time.
  if (record.ends.size() < layout_->width) return;
  for (const auto source : layout_->sources) numbers_->observe(record.cell(source));
}

void CsvReader::take_record(const CsvRecord& record) {
  observe(record);
  if (!std::exchange(past_first_row_, true) && layout_->has_header) return;
  if (input_->encoding != Encoding::text) totals_.add(record, layout_->sources, *numbers_);
  sink_({record.number, read(record)});
}

std::variant<Tensor, std::string, Error> CsvReader::read(const CsvRecord& record) const {
  if (const auto fault = record.fault(layout_->width); !fault.empty()) {
    return invalid_input(record.name() + " " + fault + ".");
  }
  const auto& sources = layout_->sources;
  if (input_->encoding == Encoding::text) return std::string(record.raw(sources.front()));

  Tensor row(input_->type, {1, static_cast<std::int64_t>(sources.size())});
  for (std::size_t i = 0; i < sources.size(); ++i) {
    try {
      if (!store(numbers_->read(record.cell(sources[i]), row.type()), row, i)) {
        throw invalid_input(misfit(row.type()));
      }
    } catch (const Error& cause) {
      const auto column =
          input_->columns.empty() ? std::to_string(i + 1) : json_string(input_->columns[i]);
      return invalid_input(record.name() + ", column " + column + " " + cause.what() + ".");
    }
  }
  return row;
}

Tensor read_csv(std::string_view bytes, const Input& input) {
  const std::size_t most_bytes = limits::tensor_bytes();
  std::vector<std::byte> values;
  Shape shape{0, 0};
  CsvReader reader(input, [&](const CsvRow& row) {
    const auto tensor = std::get<Tensor>(row.request());
    if (values.size() + tensor.bytes().size() > most_bytes) {
      throw too_large("The CSV file is too large for one tensor. Split it.");
    }
    values.insert(values.end(), tensor.bytes().begin(), tensor.bytes().end());
    ++shape[0];
    shape[1] = tensor.shape()[1];
  });
  reader.read_whole(bytes);
  if (const auto row = reader.totals().row(); row > 0) throw totals_error(row);
  if (values.empty()) throw invalid_input("The CSV file has no row of numbers.");
  Tensor table(input.type, shape);
  std::ranges::copy(values, table.bytes().begin());
  return table;
}

}  // namespace torchcdk
