#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "tasks/task.h"

namespace torchcdk {

struct PictureOptions {
  /// The values of black and white. With none, they are each picture's least and greatest.
  std::optional<std::array<float, 2>> range;
  bool bgr = false;
  bool at_photo_size = false;
  bool cutout = false;  ///< whether the one channel becomes the photo's alpha
};

struct ImageMakerOptions {
  std::map<std::string, PictureOptions, std::less<>> pictures;  ///< by reply field

  static ImageMakerOptions from(const Setting& planned);
};

/// Answers as the three steps do, and makes each field of `form: image` a PNG in base64.
TaskFunction image_maker_task(const ImageMakerOptions& options);

}  // namespace torchcdk
