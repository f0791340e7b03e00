#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/stoppable.h"
#include "inputs/image/formats.h"
#include "inputs/image/refusals.h"
#include "inputs/image/resampler.h"

namespace torchcdk::image {
namespace {

/// Walks the records of a file.
class GifFile {
 public:
  explicit GifFile(std::string_view file) : rest_(file) {
    int error = 0;
    gif_.reset(DGifOpen(this, take_bytes, &error));
    if (!gif_) fail(error);
  }
  GifFile(const GifFile&) = delete;
  GifFile& operator=(const GifFile&) = delete;

  const GifFileType* operator->() const { return gif_.get(); }
  /// The index that the frame shows as transparent, or else 0.
  [[nodiscard]] std::uint8_t blank_index() const { return blank_index_; }

  /// Reads up to the pixels of the next frame, or gives false. Like browsers, it passes over stray
  /// bytes between records, and needs no trailer.
  bool next_frame() {
    while (!rest_.empty()) {
      GifRecordType type = UNDEFINED_RECORD_TYPE;
      DGifGetRecordType(gif_.get(), &type);
      if (type == TERMINATE_RECORD_TYPE) break;
      if (type == EXTENSION_RECORD_TYPE) read_extension();
      if (type == IMAGE_DESC_RECORD_TYPE) {
        check(DGifGetImageHeader(gif_.get()));
        return true;
      }
    }
    return false;
  }

  void read_row(std::uint8_t* indices) {
    keep_to_deadline(gif_->Image.Width);
    check(DGifGetLine(gif_.get(), indices, gif_->Image.Width));
  }

  void skip_pixels() {
    GifByteType* block = nullptr;
    do {
      check(DGifGetCodeNext(gif_.get(), &block));
    } while (block != nullptr);
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int take_bytes(GifFileType* gif, GifByteType* out, int wanted) {
    auto& self = *static_cast<GifFile*>(gif->UserData);
    const std::size_t count = self.rest_.copy(reinterpret_cast<char*>(out), wanted);
    self.rest_.remove_prefix(count);
    self.ran_out_ |= static_cast<int>(count) < wanted;
    return static_cast<int>(count);
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_.get(), &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      blank_index_ = static_cast<std::uint8_t>(std::max(control.TransparentColor, 0));
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  void check(int status) const {
    if (status != GIF_OK || ran_out_) fail(gif_->Error);
  }

  [[noreturn]] void fail(int error) const {
    if (ran_out_) throw truncated("GIF");
    const char* cause = GifErrorString(error);
    throw unreadable("GIF", cause != nullptr ? cause : "it is damaged");
  }

  std::string_view rest_;
  bool ran_out_ = false;
  std::uint8_t blank_index_ = 0;
  std::unique_ptr<GifFileType, Close> gif_;
};

Palette palette_of(const GifFile& gif) {
  const ColorMapObject* map = gif->Image.ColorMap != nullptr ? gif->Image.ColorMap : gif->SColorMap;
  if (map == nullptr) return grey_palette(8);
  Palette palette;
  std::ranges::transform(
      std::span(map->Colors, map->ColorCount), palette.begin(),
      [](GifColorType colour) { return Pixel{colour.Red, colour.Green, colour.Blue}; });
  return palette;
}

/// The frame's palette indices, in its place on the canvas.
std::vector<std::uint8_t> read_canvas(GifFile& gif, ImageSize size) {
  require_memory(size.height * size.width);
  std::vector<std::uint8_t> canvas(size.height * size.width, gif.blank_index());
  const GifImageDesc& frame = gif->Image;
  const auto read_rows = [&](std::int64_t first, std::int64_t step) {
    for (std::int64_t y = first; y < frame.Height; y += step) {
      gif.read_row(&canvas[(frame.Top + y) * size.width + frame.Left]);
    }
  };
  if (frame.Interlace) {
    read_rows(0, 8);
    read_rows(4, 8);
    read_rows(2, 4);
    read_rows(1, 2);
  } else {
    read_rows(0, 1);
  }
  return canvas;
}

}  // namespace

DecodedImage read_gif(std::string_view file, const ImageOptions& options) {
  GifFile gif(file);
  if (!gif.next_frame()) throw truncated("GIF");
  const GifImageDesc& frame = gif->Image;
  require_pixels({frame.Height, frame.Width});
  const ImageSize size{std::max(gif->SHeight, frame.Top + frame.Height),
                       std::max(gif->SWidth, frame.Left + frame.Width)};
  Resampler resampler(size, {}, options);
  const Palette palette = palette_of(gif);
  const std::vector<std::uint8_t> canvas = read_canvas(gif, size);
  while (gif.next_frame()) gif.skip_pixels();

  std::vector<Pixel> pixels = resampler.make_row();
  const Range rows = resampler.rows();
  const std::size_t first_column = resampler.columns().first;
  for (std::int64_t y = rows.first; y < rows.end; ++y) {
    unpack_indices(&canvas[y * size.width], 8, palette, first_column, pixels);
    resampler.push(pixels);
  }
  return resampler.image();
}

}  // namespace torchcdk::image
