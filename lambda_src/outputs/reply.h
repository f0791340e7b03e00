#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/tensor.h"
#include "outputs/output.h"

namespace torchcdk {

struct ScoredClass {
  std::int64_t index = 0;
  std::string label;
  float probability = 0;
};
using Classes = std::vector<ScoredClass>;

/// The classes of each row of a request that has several.
using ClassRows = std::vector<Classes>;

struct ReplyField;
/// The answer to one request, before it is written as JSON, CSV or NPY.
using Reply = std::vector<ReplyField>;
/// A list of objects with the same fields, each a tensor or a text.
using ReplyRecords = std::vector<Reply>;

struct ReplyField {
  std::string name;
  std::variant<Tensor, Classes, std::string, ClassRows, ReplyRecords> value;
  Form form = Form::flat;  ///< how a Tensor is written: flat, nested or item
  bool is_whole = false;   ///< whether JSON has only this value, with no object around it
};

inline constexpr std::string_view cut_mark = "truncated";
/// Adds the field that says that a text was cut, unless the reply has one of that name.
Reply marked_as_cut(Reply reply);

/// A field of one number.
ReplyField number_field(std::string name, std::int64_t number);
ReplyField number_field(std::string name, float number);
ReplyField flag_field(std::string name, bool flag);
/// A field of one object: a single record, in the form `item`.
ReplyField object_field(std::string name, Reply fields);

/// What CSV and NPY, which hold one field, write: the first. A reply that has an object becomes
/// one record, since its first field may mislead without the others.
ReplyField as_one_field(Reply reply);

/// What became of one item of a batch.
using Outcome = std::variant<Reply, Error>;

/// Throws `long_reply`, with advice, as soon as the text is past `max_bytes`.
std::string to_json(const Reply& reply, std::size_t max_bytes);
/// The same for one field's value, with no object around it.
std::string value_to_json(const ReplyField& field, std::size_t max_bytes);

/// Throws `long_reply`, with advice, if `bytes` is past `max_bytes`.
void check_reply_size(std::size_t bytes, std::size_t max_bytes);
/// The same, and `timeout` at the deadline: for a writer to call after each entry.
void check_writing(std::size_t bytes, std::size_t max_bytes);

/// Records in the shape that an array of them has. Each format writes these, and no other list.
struct RecordTable {
  std::span<const Reply> records;  ///< views the field's own, or `made`
  Shape shape;
  std::unique_ptr<const ReplyRecords> made;
};

/// The field's classes or records, or nothing if it holds a tensor or a text.
std::optional<RecordTable> table_of(const ReplyField& field);

}  // namespace torchcdk
