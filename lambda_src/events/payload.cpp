#include "events/payload.h"

#include <utility>

#include "core/ascii.h"
#include "events/batch_text.h"
#include "events/media_type.h"
#include "events/table_batch.h"
#include "handler/predict.h"
#include "inputs/optional.h"
#include "inputs/table/npy.h"
#include "inputs/table/utf8.h"

namespace torchcdk {

Payload::Payload(const Spec& spec, std::string_view bytes, std::string_view content_type) {
  const auto format = payload_format(spec, bytes, content_type);
  if (bytes.empty() && format != PayloadFormat::json) throw invalid_input("The body is empty.");
  const auto text = [&] {
    return as_utf8(bytes, header_parameter(content_type, "charset"), converted_);
  };
  switch (format) {
    case PayloadFormat::json:
      read_json(spec, as_utf8(bytes, "", converted_));
      break;
    case PayloadFormat::json_lines:
      read_lines(spec, as_utf8(bytes, "", converted_));
      break;
    case PayloadFormat::csv:
      read_table(spec, text());
      break;
    case PayloadFormat::npy:
      whole_ = read_npy(bytes, spec.inputs.front().type);
      break;
    case PayloadFormat::text:
      whole_ = RawBytes{text(), true};
      break;
    case PayloadFormat::binary:
      whole_ = RawBytes{bytes};
      break;
  }
  if (table_) has_records_ = true;
  if (has_records_) action_ = Action::batch;
}

void Payload::read_json(const Spec& spec, std::string_view text) {
  const Json root = document_.emplace(parse_request(spec, text)).root();
  if (!spec.table && has_one_main_input(spec.inputs) &&
      (root.is_array() || root.is_string() ||
       (spec.inputs[0].shape.empty() && !root.is_object()))) {
    whole_ = Instance{root};
    return;
  }
  whole_ = root;
  action_ = action_of(spec, root);
}

void Payload::read_lines(const Spec& spec, std::string_view text) {
  each_line(text, 1, [&](auto /*number*/, std::string_view line) { add_record(lines_, line); });
  has_records_ = true;
  if (!spec.table) return;
  TableRows rows;
  for (const auto line : lines_) add_record(rows, row_of_line(*spec.table, line));
  table_ = std::move(rows);
}

TableRows Payload::take_rows(const Table& table) {
  return table_ ? std::move(*table_) : rows_of_json(table, document_.value().root());
}

void Payload::read_table(const Spec& spec, std::string_view bytes) {
  if (const Table* table = table_for_csv(spec, bytes)) {
    table_ = rows_of_csv(*table, bytes);
    return;
  }
  const Input& input = spec.inputs.front();
  if (input.encoding != Encoding::text) {
    whole_ = read_csv(bytes, input);
    return;
  }
  CsvReader reader(input, [this](CsvRow row) { add_record(rows_, std::move(row)); });
  reader.read_whole(bytes);
  has_records_ = true;
}

std::size_t Payload::size() const {
  if (table_) return table_->size();
  return has_records_ ? lines_.size() + rows_.size() : 1;
}

HeldRequest Payload::record(std::size_t index) const {
  if (table_) return sent_request(table_->at(index));
  if (!rows_.empty()) return rows_.at(index).request();
  return HeldRequest(JsonDocument(lines_.at(index)));
}

std::string answer_records(Handler& handler, Payload& payload, Context& context,
                           std::size_t max_bytes) {
  BatchText lines("", max_bytes);
  predict_batch(
      handler, payload.size(), [&](std::size_t index) { return payload.record(index); },
      [&](std::size_t /*index*/, const Outcome& outcome) {
        lines.add(outcome);
        lines.add("\n");
      },
      context);
  return std::move(lines).finish();
}

std::string answer_payload(Handler& handler, Payload& payload, Context& context,
                           std::size_t max_bytes, const ErrorWatcher& watcher) {
  if (payload.has_records() && handler.spec().table) {
    return answer_rows(handler, payload.take_rows(*handler.spec().table), TableForm::json, context,
                       max_bytes, watcher);
  }
  if (payload.has_records()) {
    const auto source = [&](std::size_t index) { return payload.record(index); };
    return answer_batch(handler, payload.size(), source, context, max_bytes, watcher);
  }
  const Request request = payload.request();
  if (const auto* json = std::get_if<Json>(&request)) {
    return answer_direct(handler, *json, context, max_bytes, watcher);
  }
  return to_json(predict(handler, request, context), max_bytes);
}

}  // namespace torchcdk
