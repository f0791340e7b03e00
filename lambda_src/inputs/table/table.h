#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/json.h"
#include "core/tensor.h"
#include "inputs/table/csv_numbers.h"

namespace torchcdk {

/// One value of a row: absent, from JSON, or the text of a CSV cell.
using Cell = std::variant<std::monostate, Json, std::string_view>;

/// A value that goes into the reply as it came.
struct KeptValue {
  std::string text = "null";
  bool is_json = true;  ///< else it is a string's own text
};

/// A row that has been read. It views nothing.
struct TableRow {
  /// One double for each of the settings' columns, where a category is its index.
  std::variant<Tensor, Error> values;
  std::vector<KeptValue> kept;
  std::size_t number = 0;  ///< in a CSV file, as a spreadsheet counts
  std::string sent;        ///< for any hooks: all of its columns, as a JSON object
};

/// What a function's hooks change in the reading of its rows.
struct RowHooks {
  bool has_any = false;
  bool has_preprocess = false;  ///< the columns are then the user's own, and a row has no `values`
  bool reads_text = false;      ///< whether a CSV's cells stay text
};

/// Whether the cell stands for a missing value.
bool marks_a_gap(std::string_view text);

/// The columns of a table task, and how each becomes a part of the model's inputs.
class Table {
 public:
  /// Takes what torchcdk/codegen/table_file.py writes.
  explicit Table(std::string_view json, RowHooks hooks = {});
  /// One with no columns, which reads CSV for the `preprocess` of another task.
  explicit Table(RowHooks hooks) : hooks_(hooks) {}

  [[nodiscard]] const RowHooks& hooks() const { return hooks_; }

  /// Each name once: first those that the model needs, and then those that are only kept.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::size_t needed() const { return needed_; }
  /// Places in `names`.
  [[nodiscard]] const std::vector<std::size_t>& kept() const { return kept_; }
  [[nodiscard]] const std::vector<std::size_t>& numeric() const { return numeric_; }
  [[nodiscard]] bool is_category(std::size_t name, std::string_view text) const;

  /// `cells` has one for each name.
  [[nodiscard]] TableRow read(std::span<const Cell> cells, const CsvNumbers& numbers) const;
  [[nodiscard]] std::vector<KeptValue> kept_values(std::span<const Cell> cells) const;
  /// The model's inputs for a row's values.
  [[nodiscard]] Tensors inputs(const Tensor& values) const;
  /// How many values a row gives the model, if each input's first axis counts rows; else 0.
  [[nodiscard]] std::size_t stacked_width() const;
  /// The same for several rows, stacked on that axis.
  [[nodiscard]] Tensors inputs(std::span<const std::span<const double>> rows) const;

 private:
  using Spellings = std::map<std::string, double, std::less<>>;
  struct Column {
    std::size_t name = 0;
    DType type = DType::f32;
    std::optional<double> fill;
    double mean = 0;
    double stddev = 1;
    Spellings exact;  ///< of the categories; empty for a number
    Spellings folded;
    std::map<double, double> numbered;
    bool ignores_unknown = false;
    bool is_one_hot = false;
    std::size_t width = 1;
  };
  struct ModelInput {
    DType type;
    Shape shape;
    std::size_t columns;
  };

  static Column column_of(Json json, DType type);
  static std::optional<double> category(const Column& column, std::string_view text);
  static std::optional<double> index_of(const Column& column, const Cell& cell);
  static double value_of(const Column& column, const Cell& cell, const CsvNumbers& numbers);

  RowHooks hooks_;
  std::vector<std::string> names_;
  std::size_t needed_ = 0;
  std::vector<std::size_t> kept_;
  std::vector<std::size_t> numeric_;
  std::vector<Column> columns_;
  std::vector<ModelInput> arguments_;
};

std::shared_ptr<const Table> load_table(const std::filesystem::path& file, RowHooks hooks = {});

}  // namespace torchcdk
