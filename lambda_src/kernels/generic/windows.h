#pragma once

#include "kernels/generic/standard.h"

namespace torchcdk::kernels::TORCHCDK_CPU {

/// Goes through the windows in the order of their results.
class Walk {
 public:
  Walk(const Windows& windows, std::size_t first)
      : down_(windows.down),
        across_(windows.across),
        image_(first / (down_.places * across_.places)),
        y_(first / across_.places % down_.places),
        x_(first % across_.places) {}

  void next() {
    if (++x_ < across_.places) return;
    x_ = 0;
    if (++y_ < down_.places) return;
    y_ = 0;
    ++image_;
  }

  [[nodiscard]] std::size_t image() const { return image_; }
  [[nodiscard]] std::size_t y() const { return y_; }
  [[nodiscard]] std::size_t x() const { return x_; }

  /// Whether no tap lies in the padding.
  [[nodiscard]] bool is_inside() const { return covers(down_, y_) && covers(across_, x_); }

  /// The number of the first tap's pixel, among those of all the images.
  [[nodiscard]] std::size_t corner() const {
    return (image_ * down_.size + start(down_, y_)) * across_.size + start(across_, x_);
  }

  /// Calls `use(tap, pixel, whether that lies in the image)` for each tap.
  template <class Use>
  void each_tap(Use use) const {
    std::size_t y = start(down_, y_);
    for (std::size_t i = 0, tap = 0; i < down_.taps; ++i, y += down_.dilation) {
      const std::size_t line = (image_ * down_.size + y) * across_.size;
      std::size_t x = start(across_, x_);
      for (std::size_t j = 0; j < across_.taps; ++j, x += across_.dilation) {
        use(tap++, line + x, y < down_.size && x < across_.size);
      }
    }
  }

 private:
  /// Before the image it wraps around, and so is past the image's size too.
  static std::size_t start(const Slide& slide, std::size_t place) {
    return place * slide.stride - slide.padding;
  }

  static bool covers(const Slide& slide, std::size_t place) {
    const std::size_t first = start(slide, place);
    return first < slide.size && first + (slide.taps - 1) * slide.dilation < slide.size;
  }

  Slide down_;
  Slide across_;
  std::size_t image_;
  std::size_t y_;
  std::size_t x_;
};

}  // namespace torchcdk::kernels::TORCHCDK_CPU
