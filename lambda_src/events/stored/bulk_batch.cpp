#include "events/stored/bulk_batch.h"

#include <vector>

#include "core/ascii.h"
#include "core/json_text.h"
#include "events/stored/answers.h"
#include "events/stored/fields.h"
#include "events/stored/objects.h"
#include "events/stored/slices.h"
#include "handler/predict.h"
#include "inputs/table/csv.h"

namespace torchcdk {
namespace {

class ObjectBatch final : public Batch {
 public:
  ObjectBatch(const Work& work, const std::string& bucket, simdjson::dom::array items)
      : work_(&work) {
    for (const Json item : items) {
      ListedObject object{{bucket, text_field(item, "key")}, count_field(item, "size")};
      if (object.is_folder()) continue;
      objects_.push_back(std::move(object));
      positions_.push_back(count_field(item, "index"));
    }
  }

  [[nodiscard]] std::size_t size() const override { return objects_.size(); }
  [[nodiscard]] std::uint64_t position(std::size_t index) const override {
    return positions_.at(index);
  }
  [[nodiscard]] std::string label(std::size_t index) const override {
    return R"("key":)" + json_string(objects_[index].location.key);
  }
  void answer(std::size_t first, std::size_t count, const AnswerSink& sink) override {
    answer_objects(*work_, std::span(objects_).subspan(first, count), sink);
  }

 private:
  const Work* work_;
  std::vector<ListedObject> objects_;
  std::vector<std::uint64_t> positions_;
};

class RowBatch final : public Batch {
 public:
  RowBatch(const Work& work, const Location& file, const Slice& slice)
      : work_(&work), text_(download({file, slice.offset, slice.length, slice.etag})) {
    if (is_csv_file(file)) {
      read_table(download({file, 0, file_head_bytes, slice.etag}), slice.row);
    } else {
      read_lines(slice.row);
    }
  }

  [[nodiscard]] std::size_t size() const override { return numbers_.size(); }
  [[nodiscard]] std::uint64_t position(std::size_t index) const override {
    return numbers_.at(index);
  }
  [[nodiscard]] std::string label(std::size_t index) const override {
    return R"("row":)" + std::to_string(numbers_[index]);
  }

  void answer(std::size_t first, std::size_t count, const AnswerSink& sink) override {
    const auto request = [&](std::size_t index) -> HeldRequest {
      if (!rows_.empty()) return rows_[first + index].request();
      return HeldRequest(JsonDocument(lines_[first + index]));
    };
    const auto pass_on = [&](std::size_t index, const Outcome& outcome) {
      sink(index, to_answer(outcome));
    };
    predict_batch(work_->handler, count, request, pass_on, work_->context);
  }

 private:
  [[nodiscard]] std::string download(const Download& range) const {
    return work_->store.get_one(range, work_->context.deadline).bytes;
  }

  void read_table(std::string_view head, std::uint64_t first_row) {
    CsvReader reader(work_->handler.spec().inputs.front(), [this](CsvRow row) {
      numbers_.push_back(row.number);
      rows_.push_back(std::move(row));
    });
    reader.start_at(head, first_row);
    reader.feed(text_);
    reader.finish();
  }

  void read_lines(std::uint64_t number) {
    for (std::string_view rest = text_; !rest.empty(); ++number) {
      const std::string_view line = trimmed(take_line(rest));
      if (line.empty()) continue;
      numbers_.push_back(number);
      lines_.push_back(line);
    }
  }

  const Work* work_;
  std::string text_;
  std::vector<std::uint64_t> numbers_;
  std::vector<std::string_view> lines_;
  std::vector<CsvRow> rows_;
};

}  // namespace

std::unique_ptr<Batch> read_batch(const Work& work, const Location& source,
                                  simdjson::dom::array items) {
  if (items.size() == 1) {
    if (const auto slice = member(*items.begin(), "slice")) {
      return std::make_unique<RowBatch>(work, source, Slice::from_json(*slice));
    }
  }
  return std::make_unique<ObjectBatch>(work, source.bucket, items);
}

}  // namespace torchcdk
