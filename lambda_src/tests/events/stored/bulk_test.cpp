#include "events/stored/bulk.h"

#include <doctest/doctest.h>

#include "core/ascii.h"
#include "events/stored/slices.h"
#include "tests/events/stored/rig.h"

namespace torchcdk {
namespace {

/// Plays the state machine's part in a job on s3://in/KEY.
struct Job : fakes::Rig {
  std::string step(std::string_view name, std::string_view items, std::string_view progress) {
    const JsonDocument event(std::format(
        R"({{"torchcdk_bulk":"{}","items":[{}],"progress":{},"failure":{},"job":{{)"
        R"("source":{{"bucket":"in","key":"{}"}},"results":{{"bucket":"out","key":"r/"}},)"
        R"("plan":{{"bucket":"out","key":"plan"}},"errors":{{"bucket":"out","key":"e/"}},)"
        R"("rows_per_batch":2}}}})",
        name, items, progress,
        R"({"Error":"Sandbox.Timedout","Cause":"{\"errorMessage\":\"Too slow\"}"})", key));
    return answer_bulk(work, event.root());
  }

  std::string score_file(const std::string& name, const std::string& content) {
    key = name;
    store.objects["s3://in/" + name] = content;
    const std::string planned = step("plan", "", "{}");
    CHECK(planned.ends_with(R"("finished":true})"));
    for (std::string_view plan = store.objects.at("s3://out/plan"); !plan.empty();) {
      step("score", std::format(R"({{"slice":{}}})", take_until(plan, '\n')), "{}");
    }
    return store.joined("s3://out/r/");
  }

  std::string key;
};

std::string row(int number, std::string_view values) {
  return std::format(R"({{"row":{},"result":{{"output":[[{}]]}}}})", number, values) + "\n";
}

constexpr std::string_view three_objects =
    R"({"index":7,"key":"a","size":9},{"index":8,"key":"dir/","size":0},)"
    R"({"index":9,"key":"b","size":9},{"index":10,"key":"c","size":9})";

TEST_CASE("each line of a file gets a result or an error, under its number") {
  Job job;
  CHECK(job.score_file("a.jsonl", "\xEF\xBB\xBF[[1,2]]\r\n\r\n{\n{\"data\":[[3,4]]}\n[[5,6]]") ==
        row(1, "1,2") +
            R"({"row":3,"error":{"type":"InvalidJSON",)"
            R"("message":"Failed to parse request JSON file."}})"
            "\n" +
            row(4, "3,4") + row(5, "5,6"));
  CHECK(job.store.joined("s3://out/e/").starts_with(R"({"done":2,"errors":1,)"));
}

TEST_CASE("every slice of a CSV file is read by the file's header and marks") {
  Job job;
  const std::string results = job.score_file(
      "a.CSV", "\xEF\xBB\xBFsep=;\r\nx;y\r\n1,5;2\r\n\r\n\"3\r\n\";4\r\n5;1,250\r\n7;oops\r\n9;1");
  CHECK(results.starts_with(row(2, "1.5,2") + row(4, "3,4") + row(5, "5,1.25") +
                            R"({"row":6,"error":{"type":"InvalidInput","message":"CSV row 6,)"));
  CHECK(results.ends_with(row(7, "9,1")));
}

TEST_CASE("a row of totals is found though the rows that it sums are in other slices") {
  const std::string results = Job().score_file("a.csv", "x,y\n1,2\n3,4\n5,6\n9,12\nnote,\n");
  CHECK(
      results.starts_with(row(2, "1,2") + row(3, "3,4") + row(4, "5,6") +
                          R"({"row":5,"error":{"type":"InvalidInput","message":"CSV row 5 holds)"));
}

TEST_CASE("a file's sums go on from one step of planning to the next") {
  Job job;
  job.key = "a.csv";
  std::string& file = job.store.objects["s3://in/a.csv"];
  for (int i = 0; i < 17; ++i) file += "0.25," + std::string(1 << 20, ' ') + "2\n";
  file += "4.25,34\n";
  job.context.deadline = std::chrono::system_clock::now();
  const std::string first = job.step("plan", "", "{}");
  REQUIRE(first.ends_with(R"("finished":false})"));
  const std::string last = job.step("plan", "", first);
  CHECK(job.step("plan", "", first) == last);
  CHECK(job.store.objects.at("s3://out/plan").find(R"("totals_row":18)") != std::string::npos);
}

TEST_CASE("a file with no rows has no results") {
  CHECK(Job().score_file("a.jsonl", "").empty());
  CHECK(Job().score_file("a.csv", "x,y\n").empty());
}

TEST_CASE("a file that cannot be cut into rows is refused before any is scored") {
  const auto refusal = [](const std::string& name, const std::string& content) {
    return fakes::error_of([&] { Job().score_file(name, content); });
  };
  CHECK(refusal("a.csv", "0,1\n0.5,2\n").find("pandas' header") != std::string::npos);
  CHECK(refusal("a.parquet", "PAR1").starts_with("UnsupportedMediaType"));
  CHECK(refusal("a.csv", std::string("\xFF\xFEx\0", 4)).ends_with("Save it as plain UTF-8."));
  CHECK(refusal("a.csv", "x,y\n1,2\n\"3,4\n5,6\n").find("row 3 opens a quote") !=
        std::string::npos);
}

TEST_CASE("wherever the pieces of a file end, its slices are the same") {
  const std::string text = "1,2\r\n\r\n\"3\n\",4\r5,6\n,\n7,8";
  const Slicer slicer(fakes::echo_spec(), {"in", "a.csv"}, text, 1);
  const auto cut_at = [&](std::size_t end) {
    Slice next = slicer.start();
    CsvTotals totals;
    std::string plan;
    for (const auto& slice : slicer.cut(text.substr(0, end), false, next, totals))
      plan += slice.to_json();
    for (const auto& slice : slicer.cut(text.substr(next.offset), true, next, totals)) {
      plan += slice.to_json();
    }
    return plan;
  };
  CHECK(std::ranges::count(cut_at(0), '{') == 4);
  for (std::size_t end = 1; end < text.size(); ++end) CHECK(cut_at(end) == cut_at(0));
}

TEST_CASE("planning goes on where time ran out, and a repeated step adds nothing twice") {
  Job job;
  job.key = "a.jsonl";
  for (int i = 0; i < 36; ++i)
    job.store.objects["s3://in/a.jsonl"] += std::string(1 << 20, '1') + "\n";
  job.context.deadline = std::chrono::system_clock::now();
  const std::string second = job.step("plan", "", job.step("plan", "", "{}"));
  REQUIRE(second.ends_with(R"("finished":false})"));
  const std::string last = job.step("plan", "", second);
  CHECK(last.ends_with(R"("batches":19,"finished":true})"));
  CHECK(job.step("plan", "", second) == last);

  job.store.etag = "replaced";
  CHECK(fakes::error_of([&] { job.step("plan", "", second); }).starts_with("StorageError"));
}

TEST_CASE("an input that keeps failing gets an error, and the others their results") {
  Job job;
  job.store.objects = {{"s3://in/a", "[[1,2]]"}, {"s3://in/c", "[[5,6]]"}};
  std::string progress = job.step("score", three_objects, "{}");
  CHECK(progress == R"({"done":1,"errors":0,"singly":false,"finished":false})");
  for (int failures = 0; failures < 2; ++failures) {
    CHECK(fakes::error_of([&] { job.step("score", three_objects, progress); }) ==
          "StorageError: cannot read");
    progress = job.step("recover", three_objects, progress);
  }
  CHECK(job.step("score", three_objects, progress) ==
        R"({"done":3,"errors":1,"singly":true,"finished":true})");
  CHECK(job.store.joined("s3://out/r/") ==
        R"({"key":"a","result":{"output":[[1,2]]}})"
        "\n"
        R"({"key":"b","error":{"type":"ModelError","message":)"
        R"("The function kept failing on this input, with Sandbox.Timedout: Too slow"}})"
        "\n"
        R"({"key":"c","result":{"output":[[5,6]]}})"
        "\n");
}

}  // namespace
}  // namespace torchcdk
