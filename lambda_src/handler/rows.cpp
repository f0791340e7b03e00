#include "handler/rows.h"

#include <algorithm>
#include <compare>
#include <utility>

#include "engines/fitted.h"

namespace torchcdk {
namespace {

/// A pass of its own costs a transformer about as much as this many tokens, on each thread.
constexpr std::int64_t tokens_worth_a_pass = 6;

const Shape& first_shape(const Row& row) { return row.inputs->front().shape(); }

bool can_stack(const Tensors& inputs) {
  return !inputs.empty() && std::ranges::all_of(inputs, [&](const Tensor& input) {
    return !input.shape().empty() && input.shape().front() == inputs.front().shape().at(0);
  });
}

bool is_text(const Tensors& inputs) {
  return std::ranges::all_of(inputs, [&](const Tensor& input) {
    return input.type() == DType::i64 && input.shape() == inputs.front().shape() &&
           input.shape().size() == 2 && input.shape().front() == 1;
  });
}

std::strong_ordering by_shape(const Row& one, const Row& other) {
  return std::lexicographical_compare_three_way(
      one.inputs->begin(), one.inputs->end(), other.inputs->begin(), other.inputs->end(),
      [](const Tensor& a, const Tensor& b) {
        return a.type() != b.type() ? a.type() <=> b.type() : a.shape() <=> b.shape();
      });
}

/// Of one row, whose second axis is that of the tokens.
Tensor first_tokens(const Tensor& states, std::int64_t count) {
  Shape shape = states.shape();
  const Tensor kept = states.reshaped({shape.begin() + 1, shape.end()}).rows(0, count);
  shape[1] = count;
  return kept.reshaped(std::move(shape));
}

}  // namespace

std::size_t work_of(const Tensors& inputs) {
  std::size_t work = 0;
  for (const Tensor& input : inputs) work += input.size();
  return work;
}

Stacker::Stacker(std::optional<Manifest::Padding> padding, int threads)
    : padding_(std::move(padding)), most_padding_(tokens_worth_a_pass * threads) {}

std::vector<std::vector<Row>> Stacker::groups(std::vector<Row> rows) const {
  std::ranges::stable_sort(rows,
                           [](const Row& a, const Row& b) { return std::is_lt(by_shape(a, b)); });
  std::vector<std::vector<Row>> found;
  for (const Row& row : rows) {
    if (found.empty() || !joins(found.back(), row)) found.emplace_back();
    found.back().push_back(row);
  }
  std::ranges::stable_sort(
      found, {}, [](const auto& group) { return std::ranges::min(group, {}, &Row::item).item; });
  return found;
}

bool Stacker::joins(std::span<const Row> group, const Row& row) const {
  const Row& last = group.back();
  if (!can_stack(*row.inputs) || last.inputs->size() != row.inputs->size()) return false;
  if (std::is_eq(by_shape(last, row))) return true;
  return padding_ && is_text(*last.inputs) && is_text(*row.inputs) &&
         (first_shape(row)[1] - first_shape(last)[1]) * std::ssize(group) <= most_padding_;
}

Tensors Stacker::stacked(std::span<const Row> rows) const {
  const Shape& longest = first_shape(rows.back());
  Tensors wholes;
  for (std::size_t input = 0; input < rows.front().inputs->size(); ++input) {
    Tensors parts;
    for (const Row& row : rows) {
      const Tensor& part = (*row.inputs)[input];
      const bool is_short = padding_ && first_shape(row) != longest;
      parts.push_back(is_short ? padded(part, longest[1], input == 0 ? padding_->id : 0) : part);
    }
    wholes.push_back(concatenate(parts));
  }
  return wholes;
}

void Stacker::share_out(const ModelOutputs& outputs, std::span<const Row> rows) const {
  const Shape& longest = first_shape(rows.back());
  const std::int64_t height = longest.front();
  const bool is_padded = padding_ && first_shape(rows.front()) != longest;
  if (is_padded && padding_->by_token.size() != outputs.size()) return;
  const auto by_token = [&](std::size_t index) { return is_padded && padding_->by_token[index]; };
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Shape& shape = outputs[index].tensor.shape();
    if (shape.empty() || shape.front() != height * std::ssize(rows)) return;
    if (by_token(index) && (shape.size() < 2 || shape[1] != longest[1])) return;
  }
  std::int64_t first = 0;
  for (const Row& row : rows) {
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const Tensor own = outputs[index].tensor.rows(first, height);
      row.outputs->push_back(
          {outputs[index].name, by_token(index) ? first_tokens(own, first_shape(row)[1]) : own});
    }
    first += height;
  }
}

}  // namespace torchcdk
