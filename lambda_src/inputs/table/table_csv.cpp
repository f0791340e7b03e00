#include "inputs/table/table_csv.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/ascii.h"
#include "core/json_text.h"
#include "inputs/table/csv_layout.h"
#include "inputs/table/utf8.h"

namespace torchcdk {
namespace {

constexpr std::size_t most_rows_above_header = 50;

std::string shape_fault(const CsvRecord& record, std::size_t width) {
  if (record.stray_quote) return "The row has text after a closing quote.";
  if (record.width() <= width && record.ends.size() >= width) return "";
  const auto cells = std::min(record.ends.size(), std::max(record.width(), width));
  return "The row has " + std::to_string(cells) + (cells == 1 ? " cell" : " cells") +
         ", but the table is " + std::to_string(width) + " wide.";
}

}  // namespace

TableFile::TableFile(const Table& table, std::string_view head) : table_(&table) {
  refuse_binary(head);
  auto rest = without_utf8_mark(head);
  const auto declared = take_declared_delimiter(rest);
  for (const char delimiter : declared ? std::string(1, *declared) : ",;\t|") {
    search(head, head.size() - rest.size(), delimiter);
  }
  if (best_ == 0) {
    throw Error(ErrorKind::invalid_input, "The CSV file has no header with the column " +
                                              json_string(table.names().front()) + ".");
  }
  header_.require(table,
                  "CSV row " + std::to_string(first_row_ - 1) + " is read as the header, and has");
  numbers_ = CsvNumbers(delimiter_);
}

/// The header is the row with the most of the table's names, and the first of several.
void TableFile::search(std::string_view head, std::size_t start, char delimiter) {
  std::string_view rest = head.substr(start);
  std::size_t seen = 0;
  bool is_whole = false;
  // With no header, a comma may be the decimal mark, so it yields to any other delimiter that fits.
  const bool is_undecided = best_ == 0 || (best_ == 1 && delimiter_ == ',' && table_->needed() > 1);
  CsvSplitter splitter(delimiter, [&](const CsvRecord& record) {
    TableHeader header(*table_, record);
    header.width = record.width();
    const std::size_t found = header.found();
    is_whole = found == table_->names().size();
    if (found > 0 && found + 1 > best_) {
      best_ = found + 1;
      header_ = std::move(header);
      offset_ = head.size() - rest.size();
      first_row_ = record.number + 1;
      delimiter_ = delimiter;
    } else if (is_undecided && seen == 0 && is_data(record)) {
      best_ = 1;
      header_ = TableHeader(*table_);
      offset_ = start;
      first_row_ = 1;
      delimiter_ = delimiter;
    }
    ++seen;
  });
  while (!rest.empty() && seen <= most_rows_above_header && !is_whole) {
    splitter.feed(take_line(rest));
  }
  if (rest.empty()) splitter.feed("\n");
}

bool TableFile::is_data(const CsvRecord& record) const {
  const std::size_t width = table_->needed();
  if (!shape_fault(record, width).empty()) return false;
  for (std::size_t i = 0; i < width; ++i) {
    if (is_csv_value(record.cell(i)) || table_->is_category(i, record.cell(i))) return true;
  }
  return false;
}

void TableFile::observe(std::string_view rows) {
  CsvSplitter splitter(delimiter_, [&](const CsvRecord& record) {
    if (!shape_fault(record, header_.width).empty()) return;
    for (const std::size_t name : table_->numeric()) {
      numbers_.observe_grouped(record.cell(header_.places[name].front()));
    }
  });
  splitter.feed(rows);
  splitter.feed("\n");
}

void TableFile::read(std::string_view rows, std::size_t first_row, const RowSink& sink) {
  // Between commas and with no quotes, no number can hold a comma.
  if (delimiter_ != ',' || rows.find('"') != std::string_view::npos) observe(rows);
  std::vector<Cell> cells;
  CsvSplitter splitter(delimiter_, [&](const CsvRecord& record) {
    if (record.width() == 0) return;
    header_.pick(cells, [&](std::size_t place) { return record.raw(place); });
    TableRow row = table_->read(cells, numbers_);
    row.number = record.number;
    if (const auto fault = shape_fault(record, header_.width); !fault.empty()) {
      row.values = Error(ErrorKind::invalid_input, fault);
    }
    sink(std::move(row));
  });
  splitter.start_at(first_row);
  splitter.feed(rows);
  splitter.finish();
}

void read_csv_rows(const Table& table, std::string_view text, const RowSink& sink) {
  TableFile file(table, text);
  file.read(text.substr(file.offset()), file.first_row(), sink);
}

}  // namespace torchcdk
