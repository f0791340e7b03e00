#include "engines/threads.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "core/ascii.h"
#include "core/environment.h"
#include "core/error.h"

namespace torchcdk {
namespace {

constexpr double megabytes_per_core = 1769;
constexpr int most_threads = 256;

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

double granted_cores(std::optional<std::size_t> memory_megabytes, int cores) {
  if (!memory_megabytes) return cores;
  return std::min<double>(cores, static_cast<double>(*memory_megabytes) / megabytes_per_core);
}

std::optional<int> requested_count() {
  const auto text = variable("TORCHCDK_THREADS");
  if (!text) return std::nullopt;
  const int count = parse_number<int>(*text).value_or(0);
  if (count < 1 || count > most_threads) {
    throw init_error("TORCHCDK_THREADS must be a whole number from 1 to " +
                     std::to_string(most_threads) + ".");
  }
  return count;
}

}  // namespace

ThreadPlan plan_threads(std::optional<std::size_t> memory_megabytes, int cores) {
  const double granted = granted_cores(memory_megabytes, cores);
  const int count = std::max(1, static_cast<int>(std::lround(granted)));
  return {.count = count, .spin = count <= granted};
}

ThreadPlan thread_plan() {
  const auto memory = memory_megabytes();
  const int cores = usable_cores();
  if (const auto count = requested_count()) {
    return {.count = *count, .spin = *count <= granted_cores(memory, cores)};
  }
  return plan_threads(memory, cores);
}

void export_openmp_settings() {
  const ThreadPlan plan = thread_plan();
  setenv("OMP_NUM_THREADS", std::to_string(plan.count).c_str(), /*replace=*/0);
  if (!plan.spin) setenv("OMP_WAIT_POLICY", "PASSIVE", /*replace=*/0);
}

}  // namespace torchcdk
