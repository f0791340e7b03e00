#include "inputs/image/png_writer.h"

#include <png.h>
#include <zlib.h>

#include <new>
#include <vector>

#include "core/error.h"

namespace torchcdk::image {
namespace {

[[noreturn]] void fail_to_write(png_structp /*png*/, png_const_charp message) {
  throw model_error(std::string("The mask cannot be written: ") + message);
}

void append_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
}

struct PngWriter {
  PngWriter() = default;
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_to_write, nullptr);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

std::string grey_png(ImageSize size, int bits,
                     const std::function<void(std::int64_t, std::span<std::uint16_t>)>& fill) {
  const PngWriter writer;
  const auto& [png, info] = writer;
  if (info == nullptr) throw std::bad_alloc();
  std::string file;
  png_set_write_fn(png, &file, append_bytes, [](png_structp) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, size.width, size.height, bits, PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // A mask's row is mostly the one above it, which leaves runs of zeros.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
  png_set_compression_strategy(png, Z_RLE);
  png_write_info(png, info);
  png_set_swap(png);

  std::vector<std::uint16_t> levels(size.width);
  std::vector<png_byte> narrow;
  for (std::int64_t y = 0; y < size.height; ++y) {
    fill(y, levels);
    if (bits == 8) narrow.assign(levels.begin(), levels.end());
    png_write_row(png, bits == 8 ? narrow.data() : reinterpret_cast<png_bytep>(levels.data()));
  }
  png_write_end(png, nullptr);
  return file;
}

}  // namespace torchcdk::image
