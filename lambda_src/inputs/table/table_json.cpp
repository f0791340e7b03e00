#include "inputs/table/table_json.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "inputs/table/names.h"
#include "inputs/table/table_header.h"

namespace torchcdk {
namespace {

/// A number in a JSON string follows JSON's own decimal point.
const CsvNumbers& quoted_numbers() {
  static const CsvNumbers numbers(',');
  return numbers;
}

TableRow refused_row(const Table& table, const std::string& message) {
  return {invalid_input(message), std::vector<KeptValue>(table.kept().size())};
}

/// Reads one row after another, and matches names again only when they change.
class JsonRows {
 public:
  JsonRows(const Table& table, std::optional<Json> columns) : table_(&table) {
    if (!columns) return;
    if (!columns->is_array()) {
      throw invalid_input("The request's \"columns\" are not a list of names.");
    }
    CsvRecord header;
    for (const Json name : simdjson::dom::array(*columns)) {
      add_name(header, name.is_string() ? std::string(name) : simdjson::minify(name));
    }
    listed_ = TableHeader(table, header);
    listed_.require(table, "The request's \"columns\" have");
    listed_slip_ = listed_.misspelling(table, header);
  }

  TableRow read(Json row) {
    values_.clear();
    try {
      const TableHeader& header = row.is_object() ? take_object(row) : take_list(row);
      header.pick(cells_, [&](std::size_t place) { return values_[place]; });
    } catch (const Error& error) {
      return refused_row(*table_, error.what());
    }
    TableRow read = table_->read(cells_, quoted_numbers());
    if (const auto& slip = row.is_object() ? keyed_slip_ : listed_slip_) read.values = *slip;
    return read;
  }

 private:
  const TableHeader& take_object(Json row) {
    CsvRecord keys;
    for (const auto [key, value] : simdjson::dom::object(row)) {
      add_name(keys, key);
      values_.push_back(value);
    }
    if (keyed_.places.empty() || keys.text != keys_.text || keys.ends != keys_.ends) {
      keyed_ = TableHeader(*table_, keys);
      keyed_slip_ = keyed_.misspelling(*table_, keys);
      keys_ = std::move(keys);
    }
    keyed_.refuse_repeats(*table_, "The row has");
    // With a `fill` for each column, any object at all would otherwise get an answer.
    const bool feeds_model = std::ranges::any_of(std::span(keyed_.places).first(table_->needed()),
                                                 [](const auto& cells) { return !cells.empty(); });
    if (!feeds_model && !keyed_slip_ && values_.size() > keyed_.found())
      keyed_.require(*table_, "The row has");
    return keyed_;
  }

  const TableHeader& take_list(Json row) {
    if (!row.is_array()) {
      throw invalid_input("The row is " + std::string(kind_of(row)) +
                          "; expected an object with a key for each column.");
    }
    if (listed_.places.empty()) listed_ = TableHeader(*table_);
    for (const Json value : simdjson::dom::array(row)) values_.push_back(value);
    if (values_.size() != listed_.width) {
      throw invalid_input("The row has " + std::to_string(values_.size()) +
                          " values, but there are " + std::to_string(listed_.width) + " columns.");
    }
    return listed_;
  }

  const Table* table_;
  TableHeader listed_;
  TableHeader keyed_;
  std::optional<Error> listed_slip_;
  std::optional<Error> keyed_slip_;
  CsvRecord keys_;
  std::vector<Json> values_;
  std::vector<Cell> cells_;
};

/// The member `key`, unless that is a column's name.
std::optional<Json> wrapper(const Table& table, Json request, std::string_view key) {
  const auto value = member(request, key);
  const bool is_cell = value && !value->is_array() && !value->is_object() &&
                       std::ranges::find(table.names(), key) != table.names().end();
  return is_cell ? std::nullopt : value;
}

/// How many of the model's columns an object names, or a list may fill.
std::size_t columns_in(const Table& table, Json row) {
  if (row.is_array()) {
    const std::size_t length = simdjson::dom::array(row).size();
    return length < table.needed() ? 0 : length;
  }
  CsvRecord keys;
  for (const auto [key, value] : simdjson::dom::object(row)) {
    if (!value.is_array() && !value.is_object()) add_name(keys, key);
  }
  const TableHeader header(table, keys);
  return std::ranges::count_if(std::span(header.places).first(table.needed()),
                               [](const auto& cells) { return !cells.empty(); });
}

/// The row under `key`. A row may also have such a member beside its columns, and is then itself.
Json unwrapped(const Table& table, Json row, std::string_view key) {
  const auto inner = member(row, key);
  if (!inner || !(inner->is_object() || inner->is_array())) return row;
  const std::size_t outside = columns_in(table, row);
  return outside == 0 || columns_in(table, *inner) >= outside ? *inner : row;
}

/// What Python's `json` writes, and JSON lacks.
constexpr auto bare_words = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"NaN", "null"}, {"Infinity", R"("inf")"}, {"-Infinity", R"("-inf")"}});

}  // namespace

JsonDocument table_document(std::string_view text) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  if (!has("NaN") && !has("Infinity")) return JsonDocument(text);
  std::string mended;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto is_here = [&](const auto& word) { return text.substr(at).starts_with(word.first); };
    if (const auto* word = std::ranges::find_if(bare_words, is_here);
        !quoted && word != bare_words.end()) {
      mended += word->second;
      at += word->first.size() - 1;
      continue;
    }
    mended += text[at];
    if (text[at] == '"') quoted = !quoted;
    if (text[at] == '\\' && at + 1 < text.size()) mended += text[++at];
  }
  return JsonDocument(mended);
}

TableRow row_of(const Table& table, const Request& request) {
  if (const auto* values = std::get_if<Tensor>(&request)) return {*values};
  if (std::holds_alternative<RawBytes>(request)) {
    throw Error(ErrorKind::unsupported_media_type, "Got raw bytes; expected a row as JSON.");
  }
  const auto* item = std::get_if<Instance>(&request);
  Json row = item == nullptr ? std::get<Json>(request) : item->json;
  const auto columns = item == nullptr ? member(row, "columns") : item->columns;
  for (const auto* key : {"data", "inputs", "body"}) row = unwrapped(table, row, key);
  return JsonRows(table, row.is_array() ? columns : std::nullopt).read(row);
}

bool is_only_wrapper(Json object, std::string_view key) {
  constexpr std::array beside_rows{"columns", "index", "parameters", "model"};
  for (const auto field : simdjson::dom::object(object)) {
    if (field.key != key && std::ranges::count(beside_rows, field.key) == 0) return false;
  }
  return true;
}

std::optional<Json> table_in(const Table& table, Json request) {
  // A request for `preprocess` may have any field of its own.
  const auto wraps = [&](std::string_view key) {
    return !table.hooks().has_preprocess || is_only_wrapper(request, key);
  };
  const auto holds_rows = [](Json value) {
    Json first;
    return value.is_array() &&
           (value.at(0).get(first) != simdjson::SUCCESS || first.is_array() || first.is_object());
  };
  if (request.is_array()) return holds_rows(request) ? std::optional(request) : std::nullopt;
  if (const auto rows = wrapper(table, request, "instances"); rows && rows->is_array()) return rows;
  for (const auto* key : {"data", "inputs"}) {
    if (const auto rows = member(request, key); rows && holds_rows(*rows) && wraps(key))
      return rows;
  }
  const auto file = wrapper(table, request, "csv");
  return file && file->is_string() && wraps("csv") ? file : std::nullopt;
}

void read_json_rows(const Table& table, simdjson::dom::array rows, std::optional<Json> columns,
                    const RowSink& sink) {
  JsonRows reader(table, columns);
  for (const Json row : rows) sink(reader.read(unwrapped(table, row, "data")));
}

}  // namespace torchcdk
