#include "outputs/csv.h"

#include <algorithm>
#include <string_view>

#include "core/ascii.h"
#include "core/json_text.h"
#include "outputs/reply.h"

namespace torchcdk {
namespace {

std::string csv_of(const Tensor& tensor, std::size_t max_bytes) {
  std::string out;
  if (tensor.size() == 0) return out;
  const auto rows = tensor.shape().empty() ? 1 : static_cast<std::size_t>(tensor.shape().front());
  const std::size_t columns = tensor.size() / rows;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    append_element(out, tensor, i);
    out += (i + 1) % columns == 0 ? '\n' : ',';
    check_writing(out.size(), max_bytes);
  }
  return out;
}

/// Each value of a tensor has a column of its own, such as `box_0`.
std::string header_of(const Reply& record) {
  std::string out;
  for (const auto& field : record) {
    const auto* tensor = std::get_if<Tensor>(&field.value);
    if (tensor == nullptr || field.form == Form::item) {
      append_csv_cell(out, field.name);
      out += ',';
      continue;
    }
    for (std::size_t i = 0; i < tensor->size(); ++i) {
      append_csv_cell(out, field.name + '_' + std::to_string(i));
      out += ',';
    }
  }
  if (!out.empty()) out.back() = '\n';
  return out;
}

void append_record(std::string& out, const Reply& record) {
  for (const auto& field : record) {
    if (const auto* text = std::get_if<std::string>(&field.value)) {
      append_csv_text(out, *text);
      out += ',';
      continue;
    }
    const auto& tensor = std::get<Tensor>(field.value);
    for (std::size_t i = 0; i < tensor.size(); ++i) {
      append_element(out, tensor, i);
      out += ',';
    }
  }
  if (!out.empty()) out.back() = '\n';
}

std::string csv_of(const RecordTable& table, std::size_t max_bytes) {
  if (table.records.empty()) return "";
  const bool has_rows = table.shape.size() > 1;
  std::string out = (has_rows ? "row," : "") + header_of(table.records.front());
  for (std::size_t i = 0; i < table.records.size(); ++i) {
    if (has_rows) out += std::to_string(i / static_cast<std::size_t>(table.shape.back())) + ',';
    append_record(out, table.records[i]);
    check_writing(out.size(), max_bytes);
  }
  return out;
}

std::string csv_of(const std::string& text, std::size_t max_bytes) {
  std::string out;
  append_csv_text(out, text);
  out += '\n';
  check_reply_size(out.size(), max_bytes);
  return out;
}

}  // namespace

bool is_formula(std::string_view text) {
  if (text.size() < 2 || text.substr(0, 1).find_first_of("=+-@\t\r") != 0) return false;
  return text.find_first_of("+-") != 0 ||
         text.find_first_not_of("0123456789.", 1) != std::string_view::npos;
}

void append_csv_text(std::string& out, std::string_view text) {
  out += is_formula(text) ? "\"'" : "\"";
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

void append_csv_cell(std::string& out, std::string_view text) {
  const auto splits = [](unsigned char c) { return c < ' ' || c == ',' || c == ';' || c == '"'; };
  if (std::ranges::none_of(text, splits) && trimmed(text) == text && !is_formula(text)) {
    out += text;
  } else {
    append_csv_text(out, text);
  }
}

std::string to_csv(const ReplyField& field, std::size_t max_bytes) {
  if (const auto table = table_of(field)) return csv_of(*table, max_bytes);
  if (const auto* text = std::get_if<std::string>(&field.value)) return csv_of(*text, max_bytes);
  return csv_of(std::get<Tensor>(field.value), max_bytes);
}

}  // namespace torchcdk
