#include "outputs/parsed_reply.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "core/stoppable.h"

namespace torchcdk {
namespace {

/// False unless the value is lists within lists, of exactly these sizes.
bool gather_leaves(Json value, std::span<const std::int64_t> sizes, std::vector<Json>& leaves) {
  keep_to_deadline(sizeof(Json));
  if (sizes.empty()) {
    leaves.push_back(value);
    return true;
  }
  if (!value.is_array() || length_of(simdjson::dom::array(value)) != sizes.front()) return false;
  for (const Json entry : simdjson::dom::array(value)) {
    if (!gather_leaves(entry, sizes.subspan(1), leaves)) return false;
  }
  return true;
}

/// Null is how a reply spells NaN.
bool fits_a_double(Json leaf) {
  if (leaf.is_int64()) return std::abs(leaf.get_double().value_unsafe()) < 0x1p53;
  return leaf.is_null() || leaf.type() == simdjson::dom::element_type::DOUBLE;
}

template <class T>
Tensor filled_tensor(DType type, Shape shape, const std::vector<Json>& leaves) {
  Tensor tensor(type, std::move(shape));
  std::ranges::transform(leaves, tensor.values<T>().begin(), [](Json leaf) {
    return leaf.is_null() ? std::numeric_limits<T>::quiet_NaN() : leaf.get<T>().value_unsafe();
  });
  return tensor;
}

/// It is never empty.
std::optional<Tensor> parsed_tensor(Json value) {
  Shape shape;
  for (Json inner = value; inner.is_array();) {
    shape.push_back(length_of(simdjson::dom::array(inner)));
    if (shape.back() == 0) return std::nullopt;
    inner = inner.at(0).value_unsafe();
  }
  std::vector<Json> leaves;
  if (!gather_leaves(value, shape, leaves)) return std::nullopt;
  const auto all = [&](const auto& test) { return std::ranges::all_of(leaves, test); };
  if (all(&Json::is_bool)) return filled_tensor<bool>(DType::boolean, shape, leaves);
  if (all(&Json::is_int64)) return filled_tensor<std::int64_t>(DType::i64, shape, leaves);
  if (all(fits_a_double)) return filled_tensor<double>(DType::f64, shape, leaves);
  return std::nullopt;
}

/// A tensor or a text, which is all that a record may hold.
ReplyField plain_field(std::string name, Json value) {
  if (value.is_string()) return {std::move(name), std::string(value.get_string().value_unsafe())};
  if (auto tensor = parsed_tensor(value)) {
    return {std::move(name), std::move(*tensor), value.is_array() ? Form::nested : Form::item};
  }
  return {std::move(name), simdjson::minify(value), Form::json};
}

Reply parsed_record(Json object) {
  Reply record;
  for (const auto [name, value] : simdjson::dom::object(object)) {
    record.push_back(plain_field(std::string(name), value));
  }
  return record;
}

/// Gives a column one type, and is false if its values cannot share one.
bool unify_column(ReplyRecords& records, std::size_t place) {
  const ReplyField first = records.front()[place];
  const auto* model = std::get_if<Tensor>(&first.value);
  bool is_mixed = false;
  for (const Reply& record : records) {
    const ReplyField& field = record[place];
    if (field.name != first.name || field.value.index() != first.value.index()) return false;
    if (model == nullptr) continue;
    const auto& tensor = std::get<Tensor>(field.value);
    const bool are_both = (tensor.type() == DType::boolean) == (model->type() == DType::boolean);
    if (!are_both || tensor.shape() != model->shape()) return false;
    is_mixed |= tensor.type() != model->type();
  }
  for (std::size_t i = 0; is_mixed && i < records.size(); ++i) {
    auto& tensor = std::get<Tensor>(records[i][place].value);
    tensor = tensor.to(DType::f64);
    const auto is_rounded = [](double number) { return std::abs(number) >= 0x1p53; };
    if (std::ranges::any_of(tensor.values<double>(), is_rounded)) return false;
  }
  return true;
}

std::optional<ReplyRecords> parsed_records(simdjson::dom::array list) {
  ReplyRecords records;
  for (const Json entry : list) {
    if (!entry.is_object()) return std::nullopt;
    const std::size_t width = records.emplace_back(parsed_record(entry)).size();
    if (width != records.front().size()) return std::nullopt;
  }
  for (std::size_t place = 0; !records.empty() && place < records.front().size(); ++place) {
    if (!unify_column(records, place)) return std::nullopt;
  }
  return records;
}

std::optional<Classes> parsed_classes(simdjson::dom::array list) {
  Classes classes;
  for (const Json entry : list) {
    const auto label = string_member(entry, "label");
    std::int64_t index = 0;
    double probability = 0;
    if (!label || entry["index"].get(index) != simdjson::SUCCESS ||
        entry["probability"].get(probability) != simdjson::SUCCESS ||
        simdjson::dom::object(entry).size() != 3) {
      return std::nullopt;
    }
    classes.push_back({index, std::string(*label), static_cast<float>(probability)});
  }
  return classes;
}

}  // namespace

ReplyField parsed_field(std::string name, Json value, const ReplyField* earlier) {
  if (value.is_object()) return object_field(std::move(name), parsed_record(value));
  if (value.is_array()) {
    const simdjson::dom::array list(value);
    if (earlier != nullptr && std::holds_alternative<Classes>(earlier->value)) {
      if (auto classes = parsed_classes(list)) return {std::move(name), std::move(*classes)};
    }
    if (auto records = parsed_records(list)) return {std::move(name), std::move(*records)};
  }
  return plain_field(std::move(name), value);
}

Reply whole_reply(Json value) {
  Reply reply{parsed_field("result", value)};
  reply.front().is_whole = true;
  return reply;
}

ReplyField as_one_record(Reply reply, std::size_t max_bytes) {
  for (ReplyField& field : reply) {
    if (table_of(field)) field = {field.name, value_to_json(field, max_bytes)};
  }
  return object_field("reply", std::move(reply));
}

}  // namespace torchcdk
