#include "outputs/reply.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/json_text.h"
#include "core/stoppable.h"

namespace torchcdk {
namespace {

const Reply* object_in(const ReplyField& field) {
  const auto* records = std::get_if<ReplyRecords>(&field.value);
  return records != nullptr && field.form == Form::item ? &records->at(0) : nullptr;
}

class ReplyWriter {
 public:
  explicit ReplyWriter(std::size_t max_bytes) : max_bytes_(max_bytes) { out_.reserve(256); }

  std::string write(const Reply& reply) {
    if (reply.size() == 1 && reply.front().is_whole) return write_alone(reply.front());
    write_object(reply);
    return std::move(out_);
  }

  std::string write_alone(const ReplyField& field) {
    write_value(field);
    check_reply_size(out_.size(), max_bytes_);
    return std::move(out_);
  }

 private:
  template <class WriteEntry>
  void list(std::string_view brackets, std::size_t count, const WriteEntry& write_entry) {
    out_ += brackets.front();
    for (std::size_t index = 0; index < count; ++index) {
      if (index > 0) out_ += ',';
      write_entry(index);
      check_writing(out_.size() + 1, max_bytes_);
    }
    out_ += brackets.back();
  }

  void write_object(const Reply& fields) {
    list("{}", fields.size(), [&](std::size_t index) {
      const auto& field = fields[index];
      out_ += json_string(field.name) + ":";
      write_value(field);
    });
  }

  void write_value(const ReplyField& field) {
    if (const auto* classes = std::get_if<Classes>(&field.value)) {
      write(*classes);
    } else if (const auto* rows = std::get_if<ClassRows>(&field.value)) {
      list("[]", rows->size(), [&](std::size_t row) { write((*rows)[row]); });
    } else if (const Reply* object = object_in(field)) {
      write_object(*object);
    } else if (const auto* records = std::get_if<ReplyRecords>(&field.value)) {
      list("[]", records->size(), [&](std::size_t i) { write_object((*records)[i]); });
    } else if (const auto* text = std::get_if<std::string>(&field.value)) {
      out_ += field.form == Form::json ? *text : json_string(*text);
    } else {
      write(std::get<Tensor>(field.value), field.form);
    }
  }

  /// As their records would be written, at a tenth of the cost.
  void write(const Classes& classes) {
    list("[]", classes.size(), [&](std::size_t index) {
      const auto& [place, label, probability] = classes[index];
      out_.append(R"({"index":)").append(std::to_string(place)).append(R"(,"label":)");
      out_.append(json_string(label)).append(R"(,"probability":)");
      append_number(out_, probability);
      out_ += '}';
    });
  }

  void write(const Tensor& tensor, Form form) {
    Shape axes{static_cast<std::int64_t>(tensor.size())};
    if (form == Form::nested) axes = tensor.shape();
    if (form == Form::item && tensor.size() == 1) axes.clear();
    write_axes(axes, 0, [&](std::size_t i) { append_element(out_, tensor, i); });
  }

  /// Writes entry `index` of the axes before `axes`.
  template <class WriteElement>
  void write_axes(std::span<const std::int64_t> axes, std::size_t index,
                  const WriteElement& write_element) {
    if (axes.empty()) {
      write_element(index);
      return;
    }
    const auto size = static_cast<std::size_t>(axes.front());
    list("[]", size,
         [&](std::size_t i) { write_axes(axes.subspan(1), index * size + i, write_element); });
  }

  std::size_t max_bytes_;
  std::string out_;
};

template <class T>
ReplyField item_of(std::string name, DType type, T number) {
  // A reply may hold a million of these, and no engine's vector code reads them.
  const auto held = std::make_shared<T>(number);
  return {std::move(name), Tensor(type, {}, {held, reinterpret_cast<std::byte*>(held.get())}),
          Form::item};
}

void append_classes(ReplyRecords& records, const Classes& classes) {
  for (const auto& scored : classes) {
    keep_to_deadline(sizeof scored);
    records.push_back({number_field("index", scored.index),
                       {"label", scored.label},
                       number_field("probability", scored.probability)});
  }
}

RecordTable holding(ReplyRecords records, Shape shape) {
  auto made = std::make_unique<const ReplyRecords>(std::move(records));
  const std::span<const Reply> view(*made);
  return {view, std::move(shape), std::move(made)};
}

}  // namespace

ReplyField number_field(std::string name, std::int64_t number) {
  return item_of(std::move(name), DType::i64, number);
}

ReplyField number_field(std::string name, float number) {
  return item_of(std::move(name), DType::f32, number);
}

ReplyField flag_field(std::string name, bool flag) {
  return item_of(std::move(name), DType::boolean, flag);
}

ReplyField object_field(std::string name, Reply fields) {
  return {std::move(name), ReplyRecords{std::move(fields)}, Form::item};
}

Reply marked_as_cut(Reply reply) {
  if (std::ranges::count(reply, cut_mark, &ReplyField::name) == 0) {
    reply.push_back(flag_field(std::string(cut_mark), true));
  }
  return reply;
}

ReplyField as_one_field(Reply reply) {
  if (std::ranges::none_of(reply, object_in)) return std::move(reply.at(0));
  Reply record;
  for (const ReplyField& field : reply) {
    const Reply* object = object_in(field);
    for (const ReplyField& one : object != nullptr ? *object : Reply{field}) record.push_back(one);
  }
  return object_field("reply", std::move(record));
}

void check_reply_size(std::size_t bytes, std::size_t max_bytes) {
  if (bytes <= max_bytes) return;
  throw Error(ErrorKind::long_reply,
              "The reply is larger than the limit of " + std::to_string(max_bytes) +
                  " bytes. Send fewer items at a time, return less (with `operations`, or `type: "
                  "float` in place of double), or use a queue, which stores its results in S3.");
}

void check_writing(std::size_t bytes, std::size_t max_bytes) {
  constexpr std::size_t usual_entry_bytes = 16;
  keep_to_deadline(usual_entry_bytes);
  check_reply_size(bytes, max_bytes);
}

std::string to_json(const Reply& reply, std::size_t max_bytes) {
  return ReplyWriter(max_bytes).write(reply);
}

std::string value_to_json(const ReplyField& field, std::size_t max_bytes) {
  return ReplyWriter(max_bytes).write_alone(field);
}

std::optional<RecordTable> table_of(const ReplyField& field) {
  if (const auto* records = std::get_if<ReplyRecords>(&field.value)) {
    return RecordTable{*records, object_in(field) ? Shape{} : Shape{std::ssize(*records)}};
  }
  ReplyRecords made;
  if (const auto* classes = std::get_if<Classes>(&field.value)) {
    append_classes(made, *classes);
    return holding(std::move(made), {std::ssize(*classes)});
  }
  const auto* rows = std::get_if<ClassRows>(&field.value);
  if (rows == nullptr) return std::nullopt;
  for (const auto& row : *rows) append_classes(made, row);
  return holding(std::move(made),
                 {std::ssize(*rows), rows->empty() ? 0 : std::ssize(rows->front())});
}

}  // namespace torchcdk
