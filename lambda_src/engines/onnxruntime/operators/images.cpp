// The operators that slide a window over channels-last images.

#include "engines/onnxruntime/operators/layer.h"

namespace torchcdk {
namespace {

kernels::Windows whole_images(const NodeRun::Argument& input) {
  require(input.sizes.size() == 4, "the input is not a batch of images");
  const auto size = [&](std::size_t axis) { return static_cast<std::size_t>(input.sizes[axis]); };
  return {input.floats(), size(0), {.size = size(1)}, {.size = size(2)}, size(3)};
}

Sizes result_sizes(const kernels::Windows& windows, std::size_t channels) {
  const auto size = [](std::size_t value) { return static_cast<std::int64_t>(value); };
  return {size(windows.images), size(windows.down.places), size(windows.across.places),
          size(channels)};
}

/// The attributes that ONNX's Conv and MaxPool share.
class WindowForm {
 public:
  explicit WindowForm(Ort::ConstKernelInfo node)
      : taps_(node.GetAttributes<std::int64_t>("kernel_shape")),
        strides_(node.GetAttributes<std::int64_t>("strides")),
        dilations_(node.GetAttributes<std::int64_t>("dilations")),
        pads_(node.GetAttributes<std::int64_t>("pads")),
        same_(choice_attribute<Same>(node, "auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER"})),
        rounds_up_(size_attribute(node, "ceil_mode") != 0) {}

  [[nodiscard]] kernels::Windows on(const NodeRun::Argument& input) const {
    kernels::Windows windows = whole_images(input);
    windows.down = slide(0, input.sizes[1]);
    windows.across = slide(1, input.sizes[2]);
    return windows;
  }

 private:
  enum class Same : std::uint8_t { no, upper, lower };

  [[nodiscard]] kernels::Slide slide(std::size_t axis, std::int64_t size) const {
    const std::int64_t stride = strides_.at(axis);
    const std::int64_t reach = (taps_.at(axis) - 1) * dilations_.at(axis) + 1;
    std::int64_t before = pads_.at(axis);
    std::int64_t padding = before + pads_.at(axis + 2);
    if (same_ != Same::no) {
      padding = std::max<std::int64_t>((size - 1) / stride * stride + reach - size, 0);
      before = (padding + (same_ == Same::lower ? 1 : 0)) / 2;
    }
    const std::int64_t room = size + padding - reach + (rounds_up_ ? stride - 1 : 0);
    require(size > 0 && room >= 0, "the image is smaller than a layer's window");
    std::int64_t places = room / stride + 1;
    if (rounds_up_ && (places - 1) * stride >= size + before) --places;  // it would be all padding
    const auto count = [](std::int64_t value) { return static_cast<std::size_t>(value); };
    return {count(size),   count(taps_[axis]), count(stride), count(dilations_[axis]),
            count(before), count(places)};
  }

  Sizes taps_;
  Sizes strides_;
  Sizes dilations_;
  Sizes pads_;
  Same same_;
  bool rounds_up_;
};

constexpr const char* other_channels = "the input has other channels than the layer takes";

}  // namespace

Compute prepare_convolution(Ort::ConstKernelInfo node) {
  using kernels::Method;
  const auto method = choice_attribute<Method>(node, "method", {"direct", "gathered", "winograd"});
  return [method, form = WindowForm(node), packed = PackedWeights(node),
          end = LayerEnd(node, 3)](const NodeRun& run) {
    const kernels::Windows windows = form.on(run.input(0));
    const kernels::Weights weights = packed.of(run);
    const std::size_t read = windows.channels * (method == Method::gathered ? windows.taps() : 1);
    require(read == weights.groups * weights.segments.width, other_channels);
    end.write(run, result_sizes(windows, weights.groups * weights.columns),
              [&](const kernels::Result& result) {
                kernels::for_this_cpu().convolve(windows, method, weights, result, run.workers());
              });
  };
}

Compute prepare_depthwise(Ort::ConstKernelInfo node) {
  return [form = WindowForm(node), end = LayerEnd(node, 2)](const NodeRun& run) {
    const kernels::Windows windows = form.on(run.input(0));
    const auto weights = run.input(1);
    require(count_of(weights.sizes) == windows.taps() * windows.channels, other_channels);
    end.write(run, result_sizes(windows, windows.channels), [&](const kernels::Result& result) {
      kernels::for_this_cpu().convolve_depthwise(windows, weights.floats(), result, run.workers());
    });
  };
}

Compute prepare_max_pool(Ort::ConstKernelInfo node) {
  return [form = WindowForm(node)](const NodeRun& run) {
    const kernels::Windows windows = form.on(run.input(0));
    float* result = run.output(0, result_sizes(windows, windows.channels));
    kernels::for_this_cpu().pool_largest(windows, result, run.workers());
  };
}

Compute prepare_mean_pool(Ort::ConstKernelInfo /*node*/) {
  return [](const NodeRun& run) {
    const kernels::Windows windows = whole_images(run.input(0));
    float* result = run.output(0, result_sizes(windows, windows.channels));
    kernels::for_this_cpu().pool_mean(windows, result, run.workers());
  };
}

}  // namespace torchcdk
