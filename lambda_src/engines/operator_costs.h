#pragma once

#include <bits/chrono.h>

#include <cstdint>
#include <string>
#include <vector>

#include "engines/engine.h"

namespace torchcdk {

struct OperatorCall {
  std::string name;
  std::uint64_t thread = 0;
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds duration{};
};

/// Each operator's total time, without that of the operators that it called. Costliest first.
std::vector<OperatorCost> own_costs(std::vector<OperatorCall> calls);

}  // namespace torchcdk
