#include "inputs/table/table.h"

#include <simdutf.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/ascii.h"
#include "core/environment.h"
#include "core/json_text.h"
#include "inputs/table/csv_records.h"

namespace torchcdk {
namespace {

constexpr double unknown_category = -1;

/// AWS has put U+FFFD in place of the bytes of a text body that were not UTF-8.
void require_utf8(std::string_view text, bool allows_replaced) {
  if (!simdutf::validate_utf8(text.data(), text.size()) ||
      (!allows_replaced && text.find("\xEF\xBF\xBD") != std::string_view::npos)) {
    throw invalid_input("is not UTF-8 text; save the file as CSV UTF-8");
  }
}

std::optional<std::string_view> cell_text(const Cell& cell) {
  if (const auto* text = std::get_if<std::string_view>(&cell)) return without_spaces(*text);
  const auto* json = std::get_if<Json>(&cell);
  if (json == nullptr || json->is_null()) return "";
  if (json->is_array() || json->is_object()) {
    throw invalid_input("is " + std::string(kind_of(*json)) +
                        ", not one value; from pandas, send orient=\"split\" or \"records\"");
  }
  if (json->is_string()) return without_spaces(json->get_string().value_unsafe());
  return std::nullopt;
}

std::optional<double> cell_number(const Cell& cell, const CsvNumbers& numbers) {
  if (const auto text = cell_text(cell)) {
    if (marks_a_gap(*text)) return std::nullopt;
    return numbers.read_grouped(*text);
  }
  const Json json = std::get<Json>(cell);
  if (json.is_bool()) return json.get_bool().value_unsafe() ? 1 : 0;
  double number = 0;
  if (json.get(number) == simdjson::SUCCESS) return number;
  return numbers.read_grouped(simdjson::minify(json));  // an integer past 64 bits
}

KeptValue kept_value(const Cell& cell) {
  if (const auto* text = std::get_if<std::string_view>(&cell)) return {std::string(*text), false};
  const auto* json = std::get_if<Json>(&cell);
  if (json == nullptr) return {};
  if (json->is_string()) return {std::string(json->get_string().value_unsafe()), false};
  return {simdjson::minify(*json), true};
}

/// JSON has no number for NaN, so that is a string.
std::optional<double> fill_of(Json column) {
  const auto value = member(column, "fill");
  if (value && value->is_string()) return std::numeric_limits<double>::quiet_NaN();
  return value ? std::optional(value->get_double().value()) : std::nullopt;
}

}  // namespace

bool marks_a_gap(std::string_view text) {
  constexpr std::array marks{"", "na", "nan", "n/a", "#n/a", "<na>", "null", "none"};
  if (text.size() > 4 || (!text.empty() && is_digit(text.front()))) return false;
  return std::ranges::find(marks, lower_case(text)) != marks.end();
}

Table::Table(std::string_view json, RowHooks hooks) : hooks_(hooks) {
  const JsonDocument document(json);
  const Json root = document.root();
  for (const Json name : root["names"].get_array()) names_.emplace_back(name.get_string().value());
  for (const Json place : root["keep"].get_array()) kept_.push_back(place.get_uint64().value());
  for (const Json input : root["inputs"].get_array()) {
    ModelInput& argument = arguments_.emplace_back(dtype_named(input["type"].get_string().value()));
    for (const Json size : input["shape"].get_array()) argument.shape.push_back(size.get_int64());
    for (const Json entry : input["columns"].get_array()) {
      const Column& column = columns_.emplace_back(column_of(entry, argument.type));
      ++argument.columns;
      needed_ = std::max(needed_, column.name + 1);
      if (column.exact.empty()) numeric_.push_back(column.name);
    }
  }
}

Table::Column Table::column_of(Json json, DType type) {
  Column column{.name = json["name"].get_uint64().value(),
                .type = type,
                .fill = fill_of(json),
                .mean = json["mean"].get_double().value(),
                .stddev = json["stddev"].get_double().value()};
  if (!member(json, "exact")) return column;
  for (const auto [text, index] : json["exact"].get_object()) column.exact.emplace(text, index);
  for (const auto [text, index] : json["folded"].get_object()) column.folded.emplace(text, index);
  for (const Json pair : json["numbered"].get_array()) {
    column.numbered.emplace(pair.at(0).get_double().value(), pair.at(1).get_double().value());
  }
  column.ignores_unknown = json["ignores_unknown"].get_bool().value();
  column.is_one_hot = json["is_one_hot"].get_bool().value();
  column.width = json["width"].get_uint64().value();
  return column;
}

std::optional<double> Table::category(const Column& column, std::string_view text) {
  if (const auto found = column.exact.find(text); found != column.exact.end()) return found->second;
  auto lower = lower_case(text);
  if (const auto found = column.folded.find(lower); found != column.folded.end()) {
    return found->second;
  }
  // pandas writes 3 as 3.0 in a column with gaps, and a German spreadsheet as 3,0.
  if (lower.ends_with(",0")) lower.resize(lower.size() - 2);
  const auto number = parse_number<double>(lower);
  if (!number || std::isnan(*number)) return std::nullopt;
  const auto found = column.numbered.find(*number);
  return found == column.numbered.end() ? std::nullopt : std::optional(found->second);
}

bool Table::is_category(std::size_t name, std::string_view text) const {
  return std::ranges::any_of(columns_, [&](const Column& column) {
    return column.name == name && category(column, text);
  });
}

std::optional<double> Table::index_of(const Column& column, const Cell& cell) {
  auto text = cell_text(cell);
  std::string literal;
  if (!text) text = literal = simdjson::minify(std::get<Json>(cell));
  if (const auto index = category(column, *text)) return index;
  if (marks_a_gap(*text)) return std::nullopt;
  require_utf8(*text, false);
  if (!column.ignores_unknown) throw invalid_input("is none of its `categories`");
  return unknown_category;
}

double Table::value_of(const Column& column, const Cell& cell, const CsvNumbers& numbers) {
  auto given = column.exact.empty() ? cell_number(cell, numbers) : index_of(column, cell);
  if (!given && column.fill && std::isnan(*column.fill)) return *column.fill;
  if (!given) given = column.fill;
  if (!given) throw invalid_input("is missing, and has no `fill`");
  if (column.is_one_hot) return *given;
  const double value = (*given - column.mean) / column.stddev;
  if (!std::isfinite(value)) throw invalid_input("is not a finite number");
  if (!fits_type(value, column.type) || (!is_floating(column.type) && std::abs(value) >= 0x1p53)) {
    throw invalid_input(misfit(column.type));
  }
  return value;
}

std::vector<KeptValue> Table::kept_values(std::span<const Cell> cells) const {
  std::vector<KeptValue> values;
  values.reserve(kept_.size());
  for (const std::size_t name : kept_) values.push_back(kept_value(cells[name]));
  return values;
}

TableRow Table::read(std::span<const Cell> cells, const CsvNumbers& numbers) const {
  const Tensor values(DType::f64, {std::ssize(columns_)});
  TableRow row{values, kept_values(cells)};
  std::size_t name = 0;
  try {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      name = columns_[i].name;
      values.values<double>()[i] = value_of(columns_[i], cells[name], numbers);
    }
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      name = kept_[i];
      require_utf8(row.kept[i].text, true);
    }
  } catch (const Error& cause) {
    row.values =
        Error(cause.kind(), "The column " + json_string(names_[name]) + " " + cause.what() + ".");
  }
  return row;
}

Tensors Table::inputs(const Tensor& values) const {
  const std::array<std::span<const double>, 1> rows{values.values<double>()};
  return inputs(rows);
}

std::size_t Table::stacked_width() const {
  std::size_t width = 0;
  for (const ModelInput& argument : arguments_) {
    if (argument.shape.empty() || argument.shape.front() != 1) return 0;
    width += element_count(argument.shape);
  }
  return width;
}

Tensors Table::inputs(std::span<const std::span<const double>> rows) const {
  Tensors tensors;
  std::size_t first = 0;
  for (const ModelInput& argument : arguments_) {
    Shape shape = argument.shape;
    if (!shape.empty()) shape.front() *= std::ssize(rows);
    const Tensor& tensor = tensors.emplace_back(argument.type, std::move(shape));
    std::ranges::fill(tensor.bytes(), std::byte{});
    visit_dtype(argument.type, [&]<class T>(T) {
      T* out = tensor.values<T>().data();
      for (const auto row : rows) {
        for (std::size_t i = first; i < first + argument.columns; out += columns_[i++].width) {
          if (!columns_[i].is_one_hot) {
            *out = static_cast<T>(row[i]);
          } else if (row[i] >= 0) {
            out[static_cast<std::size_t>(row[i])] = T{1};
          }
        }
      }
    });
    first += argument.columns;
  }
  return tensors;
}

std::shared_ptr<const Table> load_table(const std::filesystem::path& file, RowHooks hooks) {
  return std::make_shared<const Table>(read_file(file), hooks);
}

}  // namespace torchcdk
