// Attention takes over the transposes around it, since the kernel reads and writes with any stride.

#include "engines/onnxruntime/operators/node.h"
#include "engines/onnxruntime/operators/view.h"

namespace torchcdk {
namespace {

/// A matrix for each head.
struct Matrices {
  const float* values;
  TensorView heads;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t down = 0;
  std::size_t across = 0;

  Matrices(const float* first, TensorView view) : values(first), heads(std::move(view)) {
    std::tie(columns, across) = heads.pop();
    std::tie(rows, down) = heads.pop();
  }

  Matrices(const NodeRun::Argument& input, const Sizes& order)
      : Matrices(input.floats(), TensorView(input.sizes, order)) {}

  [[nodiscard]] kernels::Strided at(std::size_t head, const Sizes& all) const {
    return {values + heads.offset(head, all), down, across};
  }
};

}  // namespace

Compute prepare_attention(Ort::ConstKernelInfo node) {
  // Each is a Transpose's, or empty. The result's keeps the last axis in its place.
  const auto order = [&](const char* name) { return node.GetAttributes<std::int64_t>(name); };
  return [orders = std::array{order("queries"), order("keys"), order("values"), order("result")},
          scale = node.GetAttribute<float>("scale"),
          drops_nan = size_attribute(node, "drops_nan") != 0](const NodeRun& run) {
    Matrices queries(run.input(0), orders[0]);
    const Matrices keys(run.input(1), orders[1]);
    const Matrices values(run.input(2), orders[2]);
    const Matrices mask(run.input(3), {});
    if (queries.rows == 1) queries.rows = mask.rows;  // broadcast, by its stride of 0
    require(queries.columns == keys.rows && keys.columns == values.rows,
            "the queries, keys and values do not fit each other");
    require((mask.rows == 1 || mask.rows == queries.rows) &&
                (mask.columns == 1 || mask.columns == keys.columns),
            "the mask does not fit the queries and keys");
    const Sizes all = broadcast(broadcast(queries.heads.sizes, keys.heads.sizes),
                                broadcast(values.heads.sizes, mask.heads.sizes));

    Sizes sizes = all;
    sizes.push_back(static_cast<std::int64_t>(queries.rows));
    sizes.push_back(static_cast<std::int64_t>(values.columns));
    const Sizes stored = TensorView(sizes, orders[3]).sizes;
    Sizes back(orders[3].size());
    for (std::int64_t place = 0; const std::int64_t axis : orders[3]) back.at(axis) = place++;
    float* const result = run.output(0, stored);
    const Matrices results(result, TensorView(stored, back));

    const auto head = [&](std::size_t index) {
      return kernels::Head{queries.at(index, all),
                           keys.at(index, all),
                           values.at(index, all),
                           mask.at(index, all),
                           result + results.heads.offset(index, all),
                           results.down};
    };
    kernels::for_this_cpu().attend({count_of(all), head, queries.rows, keys.columns,
                                    queries.columns, values.columns, scale, drops_nan},
                                   run.workers());
  };
}

}  // namespace torchcdk
