#include "inputs/image/png_writer.h"

#include <png.h>
#include <zlib.h>

#include <new>
#include <vector>

#include "core/error.h"
#include "core/stoppable.h"

namespace torchcdk::image {
namespace {

[[noreturn]] void fail_to_write(png_structp /*png*/, png_const_charp message) {
  throw model_error(std::string("The PNG file cannot be written: ") + message);
}

void pass_bytes_on(png_structp png, png_bytep bytes, std::size_t count) {
  (*static_cast<ByteSink*>(png_get_io_ptr(png)))({reinterpret_cast<char*>(bytes), count});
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

void write_png(const PixelRows& picture, int bits, const ByteSink& sink) {
  const PngWriter writer;
  const auto& [png, info] = writer;
  if (info == nullptr) throw std::bad_alloc();
  const auto& [size, channels, fill] = picture;
  const int colours = channels == 1   ? PNG_COLOR_TYPE_GRAY
                      : channels == 3 ? PNG_COLOR_TYPE_RGB
                                      : PNG_COLOR_TYPE_RGB_ALPHA;
  ByteSink own = sink;
  png_set_write_fn(png, &own, pass_bytes_on, [](png_structp) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, size.width, size.height, bits, colours, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // A mask's row is mostly the one above it, which leaves runs of zeros. A photo is written in a
  // sixth of the time that libpng's defaults take, and is 7% larger.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, channels == 1 ? PNG_FILTER_UP : PNG_FILTER_PAETH);
  png_set_compression_strategy(png, Z_RLE);
  png_write_info(png, info);

  std::vector<std::uint8_t> row(png_get_rowbytes(png, info));
  for (std::int64_t y = 0; y < size.height; ++y) {
    keep_to_deadline(row.size());
    fill(y, row);
    png_write_row(png, row.data());
  }
  png_write_end(png, nullptr);
}

}  // namespace torchcdk::image
