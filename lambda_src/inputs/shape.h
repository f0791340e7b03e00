#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/json.h"
#include "inputs/input.h"

namespace torchcdk {

/// Settles declared shapes for one request. A name stands for one size in all of its inputs.
class ShapeFitter {
 public:
  /// `fields` is the request object. Without one, a named size is as free as -1.
  explicit ShapeFitter(std::optional<Json> fields) : fields_(fields) {}

  /// Reads the size fields that a flat value needs. Throws `invalid_json` if one is unusable.
  void require_fields(const Input& input);

  /// The shape of `count` values that came flat. Throws `invalid_input` if none fits.
  Shape fit_flat(const Input& input, std::size_t count);

  /// The shape of values that came with their own; leading sizes of 1 may be left out or added.
  /// A size that the settings leave open may be 0, here and above.
  Shape fit_nested(const Input& input, const Shape& given);

  /// The shape of an input whose sizes are all fixed, or settled by the inputs before it.
  Shape settled(const Input& input);

 private:
  std::optional<std::int64_t> known_size(const Dimension& dimension);
  Shape with_unshown_axes(const Input& input, const Shape& given);
  std::string describe(const Input& input);
  void remember(const Input& input, const Shape& shape);

  std::optional<Json> fields_;
  std::map<std::string, std::int64_t, std::less<>> sizes_;
};

}  // namespace torchcdk
