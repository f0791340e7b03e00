#include "tasks/image_maker.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/base64.h"
#include "tasks/image_maker/jpeg_writer.h"
#include "tasks/image_maker/picture.h"
#include "tasks/photos.h"
#include "tasks/tensors.h"

namespace torchcdk {
namespace {

/// Stops as soon as the file, in base64, is past the `room` that the reply has left.
std::string encoded(const image::PixelRows& picture, bool as_jpeg, std::size_t room) {
  std::string file;
  const image::ByteSink sink = [&](std::string_view bytes) {
    file += bytes;
    if (file.size() <= room / 4 * 3) return;
    throw Error(
        ErrorKind::long_reply,
        "The picture of " + std::to_string(picture.size.width) + " by " +
            std::to_string(picture.size.height) + " pixels is too large for a reply, as a " +
            (as_jpeg ? "JPEG. " : "PNG. Over HTTP, `Accept: image/jpeg` gives a smaller file. ") +
            "Send a smaller input, or use a queue or a bucket, which store their results in S3.");
  };
  if (as_jpeg) {
    image::write_jpeg(picture, sink);
  } else {
    image::write_png(picture, 8, sink);
  }
  return encode_base64(file);
}

/// How many rows the model was given, unless its input is itself a picture with no axis for them.
std::int64_t rows_given(const Tensors& inputs) {
  const Shape& shape = inputs.front().shape();
  return shape.size() < 2 || shape.size() == 3 ? 1 : shape.front();
}

Reply with_pictures(const TaskService& service, const ImageMakerOptions& options,
                    const photos::Photo& photo, std::string_view file, Reply reply) {
  constexpr std::size_t envelope_bytes = 1024;
  std::size_t room = service.reply_bytes - std::min(service.reply_bytes, envelope_bytes);
  bool as_jpeg = service.for_jpeg;
  for (ReplyField& field : reply) {
    if (field.form != Form::image) continue;
    const bool channels_last = service.finding("layout of " + field.name) == "nhwc";
    const Planes planes(field.name, std::get<Tensor>(field.value), channels_last,
                        rows_given(photo.inputs));
    Picture picture(planes, options.pictures.at(field.name), photo.placement, file);
    std::string text = encoded(picture.rows(), std::exchange(as_jpeg, false), room);
    room -= std::min(room, text.size());
    field.value = std::move(text);
  }
  return reply;
}

}  // namespace

ImageMakerOptions ImageMakerOptions::from(const Setting& planned) {
  ImageMakerOptions options;
  for (const Setting& given : planned["pictures"].members()) {
    PictureOptions& picture = options.pictures[std::string(given.key())];
    picture = {.bgr = given["order"].choice<bool>({"rgb", "bgr"}),
               .at_photo_size = given["at_photo_size"].flag(),
               .cutout = given["cutout"].flag()};
    if (const auto range = given.given("range")) {
      const auto ends = range->list();
      if (ends.size() != 2) range->refuse("is not two numbers");
      picture.range = {static_cast<float>(ends[0].real()), static_cast<float>(ends[1].real())};
    }
  }
  return options;
}

TaskFunction image_maker_task(const ImageMakerOptions& options) {
  const auto any = [&](bool PictureOptions::* flag) {
    return std::ranges::any_of(options.pictures, [&](const auto& one) { return one.second.*flag; });
  };
  return [options = std::make_shared<const ImageMakerOptions>(options),
          needs_photo = any(&PictureOptions::at_photo_size),
          needs_file = any(&PictureOptions::cutout)](const TaskService& service,
                                                     const Request& request) {
    std::string file;
    const auto photo = needs_photo ? photos::read(service, request, needs_file ? &file : nullptr)
                                   : photos::Photo{tensors_task::read(service, request)};
    return PreparedRequest{
        {photo.inputs},
        [service, options, photo, file = std::move(file)](std::span<const ModelOutputs> rows) {
          return with_pictures(service, *options, photo, file,
                               tensors_task::reply(service, photo.inputs, rows.front()));
        }};
  };
}

}  // namespace torchcdk
