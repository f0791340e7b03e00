// Each library rounds in its own way, and one pixel moves a model's answer.
#include "inputs/image/placement.h"

#include <algorithm>
#include <cmath>

namespace torchcdk::image {
namespace {

/// Ties go to the even number, as with Python's `round`.
std::int64_t nearest_whole(double value) { return std::llrint(value); }

std::int64_t whole_below(double value) { return static_cast<std::int64_t>(value); }

struct Sides {
  std::int64_t shorter;
  std::int64_t longer;
};

Sides capped_as_transformers(Sides photo, std::int64_t most) {
  const auto shorter = static_cast<double>(photo.shorter);
  const auto longer = static_cast<double>(photo.longer);
  const double exact = static_cast<double>(most) * shorter / longer;
  if (nearest_whole(exact) == photo.shorter) return photo;
  return {nearest_whole(exact), static_cast<std::int64_t>(exact * longer / shorter)};
}

Sides scaled(Sides photo, std::int64_t side, const ImageOptions& options) {
  const Sides free{side, side * photo.longer / photo.shorter};
  if (!options.max_size) return free;
  const std::int64_t most = *options.max_size;
  if (options.rounding == SizeRounding::torchvision) {
    return free.longer > most ? Sides{most * side / free.longer, most} : free;
  }
  const double ratio = static_cast<double>(photo.longer) / static_cast<double>(photo.shorter);
  const bool is_over = ratio * static_cast<double>(side) > static_cast<double>(most);
  return is_over ? capped_as_transformers(photo, most) : free;
}

ImageSize fitted_inside(ImageSize photo, ImageSize box, std::int64_t (*whole)(double)) {
  const auto height = static_cast<double>(photo.height);
  const auto width = static_cast<double>(photo.width);
  const double ratio =
      std::min(static_cast<double>(box.height) / height, static_cast<double>(box.width) / width);
  return {std::max<std::int64_t>(whole(height * ratio), 1),
          std::max<std::int64_t>(whole(width * ratio), 1)};
}

ImageSize resized_size(ImageSize photo, const ImageOptions& options) {
  if (options.letterbox) return fitted_inside(photo, *options.letterbox, nearest_whole);
  if (options.fit_inside) return fitted_inside(photo, *options.fit_inside, whole_below);
  if (const auto* both = std::get_if<ImageSize>(&options.resize)) return *both;
  const auto [shorter, longer] = std::minmax(photo.height, photo.width);
  const auto* side = std::get_if<std::int64_t>(&options.resize);
  Sides sides = scaled({shorter, longer}, side != nullptr ? *side : shorter, options);
  for (std::int64_t* size : {&sides.shorter, &sides.longer}) {
    *size = std::max(*size - *size % options.size_divisor, options.size_divisor);
  }
  return photo.width <= photo.height ? ImageSize{sides.longer, sides.shorter}
                                     : ImageSize{sides.shorter, sides.longer};
}

std::int64_t centred(std::int64_t resized, std::int64_t input, SizeRounding rounding) {
  const std::int64_t spare = input - resized;
  if (rounding == SizeRounding::transformers) return (spare + (spare > 0 ? 1 : 0)) / 2;
  return spare > 0 ? spare / 2 : nearest_whole(static_cast<double>(spare) / 2);
}

}  // namespace

Placement place(ImageSize photo, const ImageOptions& options) {
  const auto& box = options.letterbox;
  const ImageSize resized = resized_size(photo, options);
  const ImageSize input = box ? *box : options.crop.value_or(resized);
  const SizeRounding rounding = box ? SizeRounding::torchvision : options.rounding;
  return {photo, resized, input, centred(resized.height, input.height, rounding),
          centred(resized.width, input.width, rounding)};
}

}  // namespace torchcdk::image
