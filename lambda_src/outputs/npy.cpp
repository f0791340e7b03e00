#include "outputs/npy.h"

#include <simdutf.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "outputs/reply.h"

namespace torchcdk {
namespace {

using namespace std::string_view_literals;

std::string npy_shape(const Shape& shape) {
  std::string text = "(";
  for (const auto size : shape) text += std::to_string(size) + ", ";
  return text + ")";
}

std::string npy_preamble(const std::string& type, const Shape& shape) {
  constexpr auto version_one = "\x93NUMPY\x01\x00"sv;
  constexpr std::size_t alignment = 64;
  std::string text =
      "{'descr': " + type + ", 'fortran_order': False, 'shape': " + npy_shape(shape) + ", }";
  text.append(alignment - 1 - (version_one.size() + 2 + text.size()) % alignment, ' ');
  text += '\n';
  return std::string(version_one) + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

template <class T>
void append_bytes(std::string& out, std::span<T> values) {
  out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

std::u32string code_points(std::string_view text) {
  std::u32string points(text.size(), U'\0');
  points.resize(simdutf::convert_utf8_to_utf32(text.data(), text.size(), points.data()));
  if (points.empty() && !text.empty()) throw model_error("The reply holds text that is not UTF-8.");
  return points;
}

std::string npy_type(DType type) {
  std::string code = is_floating(type) ? "<f" : "<i";
  if (type == DType::boolean) code = "|b";
  if (type == DType::u8) code = "|u";
  return "'" + code + std::to_string(size_of(type)) + "'";
}

std::string npy_of(const Tensor& tensor, std::size_t max_bytes) {
  auto out = npy_preamble(npy_type(tensor.type()), tensor.shape());
  check_reply_size(out.size() + tensor.bytes().size(), max_bytes);
  append_bytes(out, tensor.bytes());
  return out;
}

std::string npy_of(const RecordTable& table, std::size_t max_bytes) {
  if (table.records.empty()) return npy_of(Tensor(DType::f32, table.shape), max_bytes);
  const Reply& first = table.records.front();
  std::vector<std::size_t> longest(first.size(), 1);
  std::string columns;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const auto is_odd = [](char c) { return c < ' ' || c == '\'' || c == '\\'; };
    if (std::ranges::any_of(first[i].name, is_odd)) {
      throw model_error("A name in the reply has a letter that NPY's header cannot hold.");
    }
    columns += (i == 0 ? "('" : ", ('") + first[i].name + "', ";
    if (const auto* tensor = std::get_if<Tensor>(&first[i].value)) {
      const bool is_item = first[i].form == Form::item;
      columns +=
          npy_type(tensor->type()) + (is_item ? "" : ", " + npy_shape(tensor->shape())) + ")";
      continue;
    }
    for (const auto& record : table.records) {
      longest[i] =
          std::max(longest[i], code_points(std::get<std::string>(record.at(i).value)).size());
    }
    columns += "'<U" + std::to_string(longest[i]) + "')";
  }
  auto out = npy_preamble("[" + columns + "]", table.shape);
  for (const auto& record : table.records) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (const auto* tensor = std::get_if<Tensor>(&record.at(i).value)) {
        append_bytes(out, tensor->bytes());
        continue;
      }
      auto text = code_points(std::get<std::string>(record[i].value));
      text.resize(longest[i]);
      append_bytes(out, std::span<const char32_t>(text));
    }
    check_writing(out.size(), max_bytes);
  }
  return out;
}

std::string npy_of(const std::string& text, std::size_t max_bytes) {
  auto points = code_points(text);
  if (points.empty()) points.resize(1);
  auto out = npy_preamble("'<U" + std::to_string(points.size()) + "'", {});
  append_bytes(out, std::span<const char32_t>(points));
  check_reply_size(out.size(), max_bytes);
  return out;
}

}  // namespace

std::string to_npy(const ReplyField& field, std::size_t max_bytes) {
  if (const auto table = table_of(field)) return npy_of(*table, max_bytes);
  if (const auto* text = std::get_if<std::string>(&field.value)) return npy_of(*text, max_bytes);
  return npy_of(std::get<Tensor>(field.value), max_bytes);
}

}  // namespace torchcdk
