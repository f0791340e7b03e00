#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/context.h"
#include "core/json.h"
#include "events/direct.h"
#include "events/table_batch.h"
#include "handler/handler.h"
#include "inputs/table/csv.h"

namespace torchcdk {

/// An HTTP body or a stored object, read as one request or as a batch of them.
/// JSON Lines is a batch, and so is CSV for a text model or a table task. Other CSV is one tensor.
class Payload {
 public:
  /// `bytes` must outlive the payload. Throws Error if it is unreadable as a whole.
  Payload(const Spec& spec, std::string_view bytes, std::string_view content_type);
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;

  [[nodiscard]] Action action() const { return action_; }
  /// Whether this is a batch of lines or rows, as opposed to one JSON object with `instances`.
  [[nodiscard]] bool has_records() const { return has_records_; }
  /// The number of lines or rows, blank ones left out; else 1.
  [[nodiscard]] std::size_t size() const;
  /// The one request of a payload that has no records.
  [[nodiscard]] Request request() const { return whole_.value(); }
  /// Throws Error for a bad line or row, which spoils no other.
  [[nodiscard]] HeldRequest record(std::size_t index) const;
  /// In place of those, for a table task: its rows, or its one row. Call it once.
  TableRows take_rows(const Table& table);

 private:
  void read_json(const Spec& spec, std::string_view text);
  void read_lines(const Spec& spec, std::string_view text);
  void read_table(const Spec& spec, std::string_view bytes);

  Action action_ = Action::predict;
  bool has_records_ = false;
  std::string converted_;
  std::optional<JsonDocument> document_;
  std::optional<Request> whole_;
  std::vector<std::string_view> lines_;
  std::vector<CsvRow> rows_;
  std::optional<TableRows> table_;
};

/// The JSON reply to a payload of any action, at most `max_bytes` long. Throws only Error.
std::string answer_payload(Handler& handler, Payload& payload, Context& context,
                           std::size_t max_bytes, const ErrorWatcher& watcher = {});

/// One line of JSON for each record, a reply or an error. Throws only Error.
std::string answer_records(Handler& handler, Payload& payload, Context& context,
                           std::size_t max_bytes);

}  // namespace torchcdk
