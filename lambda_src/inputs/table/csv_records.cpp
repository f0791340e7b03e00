#include "inputs/table/csv_records.h"

#include <algorithm>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "core/limits.h"

namespace torchcdk {

std::string_view CsvRecord::raw(std::size_t index) const {
  if (index >= ends.size()) return {};
  const std::size_t begin = index == 0 ? 0 : ends[index - 1];
  return std::string_view(text).substr(begin, ends[index] - begin);
}

std::string_view without_spaces(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  const auto is_ink = [](unsigned char c) { return c > ' ' && c < 0x80; };
  if (text.empty() || (is_ink(text.front()) && is_ink(text.back()))) return text;
  text = trimmed(text);
  while (text.starts_with(no_break_space)) text = trimmed(text.substr(2));
  while (text.ends_with(no_break_space)) text = trimmed(text.substr(0, text.size() - 2));
  return text;
}

std::string_view CsvRecord::cell(std::size_t index) const { return without_spaces(raw(index)); }

std::size_t CsvRecord::width() const {
  std::size_t count = ends.size();
  while (count > 0 && cell(count - 1).empty()) --count;
  return count;
}

std::string CsvRecord::fault(std::size_t table_width) const {
  if (stray_quote) return "has text after a closing quote";
  if (width() <= table_width && ends.size() >= table_width) return "";
  const auto cells = std::min(ends.size(), std::max(width(), table_width));
  return "has " + std::to_string(cells) + (cells == 1 ? " cell" : " cells") +
         ", but the table is " + std::to_string(table_width) + " wide";
}

CsvSplitter::CsvSplitter(char delimiter, Sink sink)
    : delimiter_(delimiter), sink_(std::move(sink)) {}

void CsvSplitter::feed(std::string_view text) {
  for (const char c : text) {
    take(c);
    if (record_.text.size() + record_.ends.size() > limits::request_bytes) {
      throw too_large(record_.name() + " is over 6 MB long. Is a quote left open?");
    }
  }
}

void CsvSplitter::finish() {
  if (state_ == State::quoted) {
    throw invalid_input(record_.name() + " opens a quote that never closes.");
  }
  end_record();
}

void CsvSplitter::take(char c) {
  if (std::exchange(after_return_, false) && c == '\n') return;
  if (state_ == State::quoted) {
    if (c == '"') {
      state_ = State::quote_seen;
    } else {
      record_.text += c;
    }
  } else if (c == delimiter_) {
    end_cell();
  } else if (c == '\n' || c == '\r') {
    after_return_ = c == '\r';
    end_record();
  } else if (c == '"' && state_ == State::cell_start) {
    record_.text.resize(cell_begin());
    state_ = State::quoted;
  } else if (c == '"' && state_ == State::quote_seen) {
    record_.text += c;
    state_ = State::quoted;
  } else if (c == ' ' && (state_ == State::quote_seen || state_ == State::closed)) {
    state_ = State::closed;
  } else {
    record_.stray_quote |= state_ == State::quote_seen || state_ == State::closed;
    record_.text += c;
    if (c != ' ') state_ = State::plain;
  }
}

std::size_t CsvSplitter::cell_begin() const {
  return record_.ends.empty() ? 0 : record_.ends.back();
}

void CsvSplitter::end_cell() {
  record_.ends.push_back(static_cast<std::uint32_t>(record_.text.size()));
  state_ = State::cell_start;
}

void CsvSplitter::end_record() {
  // A lone "" is how writers tell a one-column row with a missing value from a blank line.
  const bool lone_quoted_cell = record_.ends.empty() && state_ == State::quote_seen;
  end_cell();
  if (lone_quoted_cell || record_.width() > 0) sink_(record_);
  ++record_.number;
  record_.stray_quote = false;
  record_.text.clear();
  record_.ends.clear();
}

}  // namespace torchcdk
