#include "events/stored/bulk_plan.h"

#include <algorithm>
#include <format>

#include "events/stored/answers.h"
#include "events/stored/fields.h"
#include "events/stored/slices.h"

namespace torchcdk {
namespace {

constexpr std::size_t most_piece_bytes = std::size_t{16} << 20U;

/// Only the file's end shows a row of totals, and its slice may have been planned before.
void mark_totals(std::string& plan, std::uint64_t row) {
  for (std::size_t end = plan.size(); end > 1;) {
    const std::size_t start = plan.rfind('\n', end - 2) + 1;
    const JsonDocument line(std::string_view(plan).substr(start, end - start));
    if (Slice slice = Slice::from_json(line.root()); slice.row <= row) {
      slice.totals_row = row;
      plan.replace(start, end - start, slice.to_json() + "\n");
      return;
    }
    end = start;
  }
}

}  // namespace

std::string plan_file(const Work& work, Json job, Json progress) {
  const Location file = location_field(job, "source");
  const Location plan_place = location_field(job, "plan");
  const auto download = [&](const Download& range) {
    return work.store.get_one(range, work.deadline);
  };

  const auto saved = member(progress, "next");
  Slice next = saved ? Slice::from_json(*saved) : Slice{};
  const auto sums = member(progress, "totals");
  CsvTotals totals = sums ? CsvTotals::from_json(*sums) : CsvTotals();
  const Object head = download({file, 0, file_head_bytes, next.etag});
  const Slicer slicer(work.handler.spec(), file, head.bytes, count_field(job, "rows_per_batch"));
  if (!saved) next = {slicer.start().offset, 0, slicer.start().row, head.etag};

  // A step that is repeated finds the plan longer than it was, and drops what it added before.
  const std::uint64_t plan_bytes = count_field(progress, "plan_bytes");
  std::string plan = plan_bytes > 0 ? download({plan_place, 0, plan_bytes}).bytes : "";

  const std::size_t piece_bytes = std::min(most_piece_bytes, max_object_bytes());
  bool finished = next.offset >= head.size;
  for (bool has_time = true; has_time && !finished;) {
    const Milliseconds before = work.context.time_left();
    const std::uint64_t offset = next.offset;
    const std::string piece = download({file, offset, piece_bytes, next.etag}).bytes;
    finished = offset + piece.size() >= head.size;
    for (const Slice& slice : slicer.cut(piece, finished, next, totals))
      plan += slice.to_json() + "\n";
    if (!finished && next.offset == offset) {
      throw Error(ErrorKind::too_large, std::format("Row {} of {} is longer than {} bytes.",
                                                    next.row, file.uri(), piece_bytes));
    }
    const Milliseconds left = work.context.time_left();
    has_time = left > 2 * (before - left);
  }

  if (finished && totals.row() > 0) mark_totals(plan, totals.row());

  const std::string reply = std::format(
      R"({{"next":{},"totals":{},"plan_bytes":{},"batches":{},"finished":{}}})", next.to_json(),
      totals.to_json(), plan.size(), std::ranges::count(plan, '\n'), finished);
  work.store.put_one({plan_place, std::move(plan), "application/jsonlines"}, work.deadline);
  return reply;
}

}  // namespace torchcdk
