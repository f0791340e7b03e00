#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "events/stored/slices.h"
#include "events/stored/stored.h"
#include "tests/events/stored/rig.h"

namespace {

using namespace torchcdk;

std::unique_ptr<ObjectStore> small_store() {
  auto store = std::make_unique<fakes::MemoryStore>();
  store->objects = {{"s3://in/a.csv", "x,y\n1,2\n3,4\n"}, {"s3://in/a.jsonl", "[[1,2]]\n{\n"}};
  return store;
}

/// Whatever the event holds, the outcome is JSON or an Error.
void answer(std::string_view text) {
  static Handler handler([] {
    setenv("TORCHCDK_ROUTES",
           R"([{"queue":"q","attempts":1,"results":{"bucket":"out","key":""}},)"
           R"({"queue":"q.fifo","results":{"bucket":"out","key":""}},{"queue":"news","attempts":1,)"
           R"("source":{"bucket":"in","key":""},"results":{"bucket":"out","key":""}}])",
           1);
    Spec spec = fakes::echo_spec();
    spec.store = small_store;
    return spec;
  }());
  std::string reply = "{}";
  fakes::error_of([&] {
    const JsonDocument event(text);
    Context context;
    Models models(handler);
    if (is_stored_event(event.root())) reply = StoredEvents(models).answer(event.root(), context);
  });
  const JsonDocument parsed(reply);
}

/// A file's slices lie in order, within it.
void cut(std::string_view text, const char* name) {
  fakes::error_of([&] {
    const Slicer slicer(fakes::echo_spec(), {"in", name}, text, 2);
    Slice next = slicer.start();
    CsvTotals totals;
    std::uint64_t end = next.offset;
    for (const Slice& slice : slicer.cut(text.substr(next.offset), true, next, totals)) {
      if (slice.offset < end || slice.length == 0) std::abort();
      end = slice.offset + slice.length;
    }
    if (end > text.size()) std::abort();
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  answer(text);
  cut(text, "a.csv");
  cut(text, "a.jsonl");
  return 0;
}
