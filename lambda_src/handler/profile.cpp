#include "handler/profile.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <format>
#include <functional>
#include <ranges>
#include <string>
#include <vector>

#include "core/environment.h"
#include "core/error.h"
#include "core/json_text.h"
#include "core/log.h"

namespace torchcdk {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t operators_logged = 10;
constexpr std::size_t traces_kept = 10;
constexpr std::uintmax_t trace_bytes_kept = 32'000'000;
constexpr std::uintmax_t bytes_left_free = 16'000'000;

fs::path trace_path(std::string request_id) {
  std::ranges::replace_if(request_id, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  const fs::path folder = fs::temp_directory_path() / "torchcdk-traces";
  fs::create_directories(folder);
  return folder / (request_id + ".json");
}

/// Keeps the newest traces that fit the limits. `newest` goes too if it alone is past them.
void prune_traces(const fs::path& newest) {
  std::vector<fs::path> traces(fs::directory_iterator(newest.parent_path()), {});
  std::ranges::sort(traces, std::greater{}, [&](const fs::path& trace) {
    return std::pair(trace == newest, fs::last_write_time(trace));
  });
  std::uintmax_t bytes = 0;
  for (const fs::path& trace : traces) bytes += fs::file_size(trace);
  while (!traces.empty() && (traces.size() > traces_kept || bytes > trace_bytes_kept ||
                             fs::space(newest.parent_path()).available < bytes_left_free)) {
    bytes -= fs::file_size(traces.back());
    fs::remove(traces.back());
    traces.pop_back();
  }
}

std::string summary(const std::string& request_id, const std::vector<OperatorCost>& costs,
                    const fs::path& trace) {
  std::string operators;
  for (const OperatorCost& cost : costs | std::views::take(operators_logged)) {
    operators += std::format(R"({}{{"name":{},"calls":{},"milliseconds":{:.3f}}})",
                             operators.empty() ? "" : ",", json_string(cost.name), cost.calls,
                             cost.milliseconds);
  }
  return std::format(R"({{"profile":{{"requestId":{},"trace":{},"operators":[{}]}}}})",
                     json_string(request_id),
                     fs::exists(trace) ? json_string(trace.string()) : "null", operators);
}

void log_failure() {
  log_line(std::string("The profiler failed: ") + current_error().what(), LogLevel::warn);
}

}  // namespace

RequestProfile::RequestProfile(Engine& engine, const Context& context) : context_(&context) {
  if (!switched_on("ENABLE_TORCH_PROFILER", false)) return;
  try {
    trace_ = trace_path(context.request_id);
    engine.start_profile();
    engine_ = &engine;
  } catch (...) {
    log_failure();
  }
}

RequestProfile::~RequestProfile() {
  if (engine_ == nullptr) return;
  try {
    const std::vector<OperatorCost> costs = engine_->finish_profile(trace_);
    prune_traces(trace_);
    if (!costs.empty()) log_object(summary(context_->request_id, costs, trace_), LogLevel::always);
  } catch (...) {
    log_failure();
  }
}

}  // namespace torchcdk
