#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

/// The photo of the first image input, however it was sent, and the tensors of all the inputs.
/// With `file`, a copy of the photo's file is put there.
Photo read(const TaskService& service, const Request& request, std::string* file = nullptr);

/// The two positions of a model's map between which a pixel of the photo lies, along one axis.
struct Between {
  std::int64_t before;
  std::int64_t after;
  float weight;  ///< of `after`
};

struct Grid {
  std::vector<Between> rows;
  std::vector<Between> columns;
};

/// Where the photo's pixels lie in a map that spans the model's input.
Grid grid_over(ImageSize map, const Placement& at);

/// The model's output that the build found for `role`, as floats.
Tensor output(const TaskService& service, const ModelOutputs& outputs, std::string_view role);

/// A record that starts with a class's `index` and `label`.
Reply class_record(const TaskService& service, std::int64_t index);

}  // namespace torchcdk::photos
