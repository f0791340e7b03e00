#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "inputs/image/decoder.h"
#include "tasks/task.h"

// What the image tasks share.
namespace torchcdk::photos {

struct Photo {
  Tensors inputs;
  Placement placement;
};

/// Whether the request has a field that `read` would take.
bool is_in(const TaskService& service, const Request& request);

/// The photo of the one input, however it was sent.
Photo read(const TaskService& service, const Request& request);

/// The model's output that the build found for `role`, as floats.
Tensor output(const TaskService& service, const ModelOutputs& outputs, std::string_view role);

/// A record that starts with a class's `index` and `label`.
Reply class_record(const TaskService& service, std::int64_t index);

}  // namespace torchcdk::photos
