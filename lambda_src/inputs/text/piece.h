#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace torchcdk::text {

/// The place of a code point in the text as it was sent.
using Origin = std::uint32_t;

/// A view of some text on its way to becoming tokens.
struct Piece {
  std::string_view text;
  const Origin* origins = nullptr;  ///< one for each byte, or null if nobody asked for offsets

  /// `inner` is a view of a part of `text`.
  [[nodiscard]] Piece part(std::string_view inner) const {
    return {inner, origins == nullptr ? nullptr : origins + (inner.data() - text.data())};
  }
};

/// What a stage makes of a piece. It has origins if that piece has.
struct Text {
  std::string letters;
  std::vector<Origin> origins;

  [[nodiscard]] Piece piece() const {
    return {letters, origins.empty() ? nullptr : origins.data()};
  }

  void append(const Piece& source) {
    letters += source.text;
    if (source.origins == nullptr) return;
    origins.insert(origins.end(), source.origins, source.origins + source.text.size());
  }

  /// The letters that have no origin yet get that of the source's byte `at`.
  void attribute(const Piece& source, std::size_t at) {
    if (source.origins != nullptr) origins.resize(letters.size(), source.origins[at]);
  }

  /// Gives all the origins by counting, as `tokenizers` does, so that they stay in order when
  /// characters move. Each character here stands for `taken` of the source's, and has the origin
  /// of the first of those. One that takes none has the origin of the last that was taken.
  void attribute_by_count(const Piece& source, std::span<const std::uint32_t> taken);
};

/// A copy of `text` whose first character has the origin `first`.
Text with_origins(std::string_view text, Origin first);

}  // namespace torchcdk::text
