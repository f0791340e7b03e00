#include "tasks/image_maker/jpeg_writer.h"

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <memory>
#include <new>
#include <vector>

#include "core/error.h"
#include "core/stoppable.h"

namespace torchcdk::image {
namespace {

constexpr int jpeg_quality = 90;

[[noreturn]] void fail_to_compress(j_common_ptr jpeg) {
  if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (jpeg->err->msg_code == JERR_IMAGE_TOO_BIG) {
    throw too_large("A JPEG file cannot have a side of over 65,500 pixels. Ask for a PNG.");
  }
  throw model_error("The JPEG file cannot be written.");
}

struct JpegDestination : jpeg_destination_mgr {
  explicit JpegDestination(const ByteSink& to)
      : jpeg_destination_mgr{
            .init_destination = [](j_compress_ptr jpeg) { of(jpeg).pass_on(0); },
            .empty_output_buffer = [](j_compress_ptr jpeg) -> boolean {
              of(jpeg).pass_on(of(jpeg).buffer.size());
              return TRUE;
            },
            .term_destination =
                [](j_compress_ptr jpeg) {
                  of(jpeg).pass_on(of(jpeg).buffer.size() - jpeg->dest->free_in_buffer);
                }},
        sink(&to) {}

  static JpegDestination& of(j_compress_ptr jpeg) {
    return *static_cast<JpegDestination*>(jpeg->dest);
  }

  void pass_on(std::size_t count) {
    (*sink)({reinterpret_cast<const char*>(buffer.data()), count});
    next_output_byte = buffer.data();
    free_in_buffer = buffer.size();
  }

  const ByteSink* sink;
  std::array<JOCTET, 16384> buffer{};
};

void lay_over_white(std::span<std::uint8_t> pixels) {
  for (std::size_t at = 0; at < pixels.size(); at += 4) {
    const unsigned alpha = pixels[at + 3];
    for (std::uint8_t& level : pixels.subspan(at, 3)) {
      level = static_cast<std::uint8_t>((level * alpha + 255 * (255 - alpha) + 127) / 255);
    }
  }
}

}  // namespace

void write_jpeg(const PixelRows& picture, const ByteSink& sink) {
  const auto& [size, channels, fill] = picture;
  jpeg_error_mgr errors{};
  JpegDestination destination(sink);
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  errors.error_exit = fail_to_compress;
  const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(
      &jpeg, jpeg_destroy_compress);
  jpeg_create_compress(&jpeg);
  jpeg.dest = &destination;
  jpeg.image_width = static_cast<JDIMENSION>(size.width);
  jpeg.image_height = static_cast<JDIMENSION>(size.height);
  jpeg.input_components = channels;
  jpeg.in_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_EXT_RGBX;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, jpeg_quality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);

  std::vector<std::uint8_t> row(size.width * channels);
  JSAMPROW start = row.data();
  for (std::int64_t y = 0; y < size.height; ++y) {
    keep_to_deadline(row.size());
    fill(y, row);
    if (channels == 4) lay_over_white(row);
    jpeg_write_scanlines(&jpeg, &start, 1);
  }
  jpeg_finish_compress(&jpeg);
}

}  // namespace torchcdk::image
