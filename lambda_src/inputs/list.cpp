#include "inputs/list.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "core/json_text.h"
#include "inputs/table/names.h"

namespace torchcdk {
namespace {

std::optional<double> as_real(Json value) {
  double real = 0;
  if (value.get(real) == simdjson::SUCCESS) return real;
  std::string_view digits;
  if (value.get_bigint().get(digits) != simdjson::SUCCESS) return std::nullopt;
  return parse_number<double>(digits);
}

template <class T>
std::optional<T> as_element(Json value) {
  if constexpr (std::is_same_v<T, bool>) {
    if (value.is_bool()) return value.get_bool().value_unsafe();
    const auto number = as_integer(value);
    if (number == 0 || number == 1) return number == 1;
  } else if constexpr (std::is_integral_v<T>) {
    const auto number = value.is_int64() ? value.get_int64().value_unsafe() : as_integer(value);
    if (number && std::in_range<T>(*number)) return static_cast<T>(*number);
  } else if (const auto real = as_real(value)) {
    const auto narrowed = static_cast<T>(*real);
    if (std::isfinite(static_cast<double>(narrowed))) return narrowed;
  }
  return std::nullopt;
}

template <class T>
std::string expectation(DType type) {
  if constexpr (std::is_same_v<T, bool>) {
    return "true or false";
  } else if constexpr (std::is_integral_v<T>) {
    return "an integer from " + std::to_string(std::numeric_limits<T>::min()) + " to " +
           std::to_string(std::numeric_limits<T>::max()) + " (" + std::string(name_of(type)) + ")";
  } else {
    return "a number in the range of " + std::string(name_of(type));
  }
}

/// The shape that the first entry at each level implies.
Shape shape_of(Json value, const Input& input, const std::optional<ColumnOrder>& order) {
  Shape shape;
  simdjson::dom::array list;
  while (value.get(list) == simdjson::SUCCESS) {
    shape.push_back(length_of(list));
    if (shape.back() == 0) return shape;
    value = *list.begin();
  }
  if (value.is_object() && !input.columns.empty()) {
    shape.push_back(std::ssize(input.columns));
  } else if (order && !shape.empty()) {
    const auto rows = shape.size() > 1 ? 1 : shape.back() / static_cast<std::int64_t>(order->width);
    shape.back() = std::max<std::int64_t>(rows, 1) * std::ssize(input.columns);
  }
  return shape;
}

/// Whether every list is as long as `shape` says, which ends in 0.
bool is_all_empty(Json value, std::span<const std::int64_t> shape) {
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS || length_of(list) != shape.front()) return false;
  for (const Json entry : list) {
    if (!is_all_empty(entry, shape.subspan(1))) return false;
  }
  return true;
}

template <class T>
class ListReader {
 public:
  ListReader(const Input& input, const Tensor& tensor, const ColumnOrder* order)
      : input_(&input), order_(order), shape_(tensor.shape()), values_(tensor.values<T>()) {}

  void read(Json value, std::size_t axis) {
    if (shape_.empty()) return store(value, nullptr);
    const bool innermost = axis + 1 == shape_.size();
    if (innermost && value.is_object() && std::ssize(input_->columns) == shape_[axis]) {
      read_row(value);
      return;
    }
    simdjson::dom::array list;
    if (innermost && order_ != nullptr && value.get(list) == simdjson::SUCCESS) {
      read_named_cells(list);
      return;
    }
    if (value.get(list) != simdjson::SUCCESS || length_of(list) != shape_[axis]) {
      const auto got = value.is_array() ? "a list of " + std::to_string(length_of(list))
                                        : std::string(kind_of(value));
      throw invalid_input("The lists are ragged: " + place(axis) + " is " + got +
                          "; expected a list of " + std::to_string(shape_[axis]) +
                          ", as the first one is.");
    }
    if (innermost) {
      read_values(list);
    } else {
      for (const Json entry : list) read(entry, axis + 1);
    }
  }

 private:
  // The hot loop. A byte written may alias any member, so it keeps its place in a local.
  [[gnu::flatten]] void read_values(simdjson::dom::array list) {
    T* out = values_.data() + next_;
    for (const Json entry : list) {
      const auto element = as_element<T>(entry);
      if (!element) [[unlikely]] {
        next_ = static_cast<std::size_t>(out - values_.data());
        refuse(entry, nullptr);
      }
      *out++ = *element;
    }
    next_ = static_cast<std::size_t>(out - values_.data());
  }

  /// A flat list may hold several rows. Cells of other columns need not be numbers.
  void read_named_cells(simdjson::dom::array list) {
    const std::size_t rows = static_cast<std::size_t>(shape_.back()) / order_->sources.size();
    if (static_cast<std::size_t>(length_of(list)) != rows * order_->width) {
      throw invalid_input("Got " + std::to_string(length_of(list)) + " values in " +
                          place(shape_.size() - 1) + ", but the request names " +
                          std::to_string(order_->width) + " columns.");
    }
    std::vector<Json> cells;
    for (const Json cell : list) {
      cells.push_back(cell);
      if (cells.size() < order_->width) continue;
      for (std::size_t i = 0; i < order_->sources.size(); ++i) {
        store(cells[order_->sources[i]], &input_->columns[i]);
      }
      cells.clear();
    }
  }

  /// Matches the keys again only when they change.
  void read_row(Json row) {
    if (CsvRecord keys = keys_of(row);
        places_.empty() || keys.text != keys_.text || keys.ends != keys_.ends) {
      places_ = find_names(keys, input_->columns);
      keys_ = std::move(keys);
    }
    std::vector<Json> cells;
    for (const auto entry : simdjson::dom::object(row)) cells.push_back(entry.value);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const auto& column = input_->columns[i];
      if (places_[i].size() != 1) {
        const auto* fault = places_[i].empty() ? "\" is missing from " : "\" stands twice in ";
        throw invalid_input("The column \"" + column + fault + place(shape_.size() - 1) + ".");
      }
      store(cells[places_[i].front()], &column);
    }
  }

  void store(Json value, const std::string* column) {
    const auto element = as_element<T>(value);
    if (!element) [[unlikely]] {
      refuse(value, column);
    }
    values_[next_++] = *element;
  }

  [[noreturn, gnu::noinline]] void refuse(Json value, const std::string* column) const {
    std::string where;
    if (column != nullptr) {
      where = " at column \"" + *column + "\" of " + place(shape_.size() - 1);
    } else if (!shape_.empty()) {
      where = " at " + place(shape_.size());
    }
    const auto got = kind_of(value) == "a number" ? "a number that does not fit" : kind_of(value);
    throw invalid_input("Got " + std::string(got) + where + "; expected " +
                        expectation<T>(input_->type) + ".");
  }

  /// The first `depth` indices of the next value, such as "entry [2][0]".
  [[nodiscard]] std::string place(std::size_t depth) const {
    if (depth == 0) return "the row";
    std::string indices;
    std::size_t rest = next_;
    for (std::size_t axis = shape_.size(); axis-- > 0;) {
      const auto size = static_cast<std::size_t>(shape_[axis]);
      if (axis < depth) indices.insert(0, "[" + std::to_string(rest % size) + "]");
      rest /= size;
    }
    return "entry " + indices;
  }

  const Input* input_;
  const ColumnOrder* order_;
  Shape shape_;
  std::span<T> values_;
  std::size_t next_ = 0;
  CsvRecord keys_;
  NamePlaces places_;
};

}  // namespace

std::optional<ColumnOrder> column_order(Json names, const Input& input, bool only_input) {
  simdjson::dom::array list;
  if (input.columns.empty() || names.get(list) != simdjson::SUCCESS) return std::nullopt;
  CsvRecord header;
  bool numbered = true;
  for (const Json name : list) {
    const auto number = as_integer(name);
    if (!number && !name.is_string()) return std::nullopt;
    numbered = numbered && number;
    add_name(header,
             number ? std::to_string(*number) : std::string(name.get_string().value_unsafe()));
  }
  const auto found = find_names(header, input.columns);
  // pandas numbers the columns that have no names, and with several inputs they may be another's.
  if ((numbered || !only_input) && std::ranges::all_of(found, &std::vector<std::size_t>::empty)) {
    return std::nullopt;
  }
  ColumnOrder order{.width = header.ends.size()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].size() != 1) {
      throw invalid_input(std::string("The request's \"columns\" have ") +
                          (found[i].empty() ? "no " : "more than one ") +
                          json_string(input.columns[i]) + ".");
    }
    order.sources.push_back(found[i].front());
  }
  return order;
}

Tensor read_list(Json list, const Input& input, const std::optional<ColumnOrder>& order) {
  Tensor tensor(input.type, shape_of(list, input, order));
  if (tensor.size() > 0) {
    visit_dtype(input.type, [&]<class T>(T) {
      ListReader<T>(input, tensor, order ? &*order : nullptr).read(list, 0);
    });
  } else if (!is_all_empty(list, tensor.shape())) {
    throw invalid_input("The lists are ragged: the first is empty, and another is not like it.");
  }
  return tensor;
}

}  // namespace torchcdk
