#include "inputs/scale.h"

#include <algorithm>
#include <type_traits>

#include "core/error.h"

namespace torchcdk {
namespace {

/// How many values in a row share a channel, which is the third axis from the end.
std::size_t plane_size(const Tensor& tensor, std::size_t channels) {
  if (channels <= 1) return tensor.size();
  const auto& shape = tensor.shape();
  if (shape.size() < 3 || static_cast<std::size_t>(shape[shape.size() - 3]) != channels) {
    throw invalid_input("Got the shape " + to_string(shape) + "; expected " +
                        std::to_string(channels) + " channels on the third axis from the end.");
  }
  return static_cast<std::size_t>(shape[shape.size() - 2] * shape.back());
}

template <class T>
void scale_values(const Tensor& from, const Tensor& to, const Input& input) {
  // PyTorch computes with halves as floats, and rounds each result.
  using Wide = std::conditional_t<std::is_same_v<T, Half>, float, T>;
  const auto rounded = [](auto value) { return static_cast<Wide>(static_cast<T>(value)); };
  const auto of_channel = [&](const std::vector<double>& values, std::size_t plane, double none) {
    return rounded(values.empty() ? none : values[plane % values.size()]);
  };
  const auto divisor = static_cast<Wide>(input.divide.value_or(1));
  const std::size_t plane = plane_size(from, std::max(input.means.size(), input.stddevs.size()));
  for (std::size_t start = 0; start < from.size(); start += plane) {
    const Wide mean = of_channel(input.means, start / plane, 0);
    const Wide stddev = of_channel(input.stddevs, start / plane, 1);
    std::ranges::transform(
        from.values<T>().subspan(start, plane), to.values<T>().subspan(start).begin(), [=](T x) {
          return static_cast<T>(rounded(rounded(static_cast<Wide>(x) / divisor) - mean) / stddev);
        });
  }
}

}  // namespace

Tensor scale(const Tensor& tensor, const Input& input) {
  Tensor from = tensor.to(input.cast.value_or(tensor.type()));
  if (!input.divide && input.means.empty() && input.stddevs.empty()) return from;
  if (!is_floating(from.type())) from = from.to(DType::f32);
  const bool is_copy = from.bytes().data() != tensor.bytes().data();
  Tensor to = is_copy ? from : Tensor(from.type(), from.shape());
  visit_dtype(from.type(), [&]<class T>(T) {
    if constexpr (!std::is_integral_v<T>) scale_values<T>(from, to, input);
  });
  return to;
}

}  // namespace torchcdk
