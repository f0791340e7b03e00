// Replies with the milliseconds that each step before the model takes, for a 720x720 photo.
#include "core/base64.h"
#include "core/context.h"
#include "inputs/image/resampler.h"
#include "inputs/scale.h"
#include "torchcdk.h"

namespace {

using namespace torchcdk;

constexpr ImageOptions imagenet{.resize = 256, .crop = ImageSize{224, 224}};

double milliseconds_of(const auto& step) {
  Milliseconds total{};
  {
    const StageTimer timer(total);
    step();
  }
  return total.count();
}

/// The decoder resizes rows as they come, so resizing is timed alone and taken off its time.
void resize_blank_rows(ImageSize size, const ImageOptions& options) {
  image::Resampler resampler(size, {}, options);
  auto row = resampler.make_row();
  for (std::int64_t y = 0; y < resampler.rows().size(); ++y) resampler.push(row);
}

class StageProbe : public Handler {
 public:
  using Handler::Handler;

  Tensors preprocess(const Request& request) override {
    const Json json = std::get<Json>(request);
    const std::string text = simdjson::minify(json);
    const Input& input = spec().inputs.front();
    std::string file;
    Tensors pixels;
    times_.clear();
    if (member(json, "bicubic")) {
      const ImageOptions options{.resize = ImageSize{224, 224},
                                 .interpolation = Interpolation::bicubic};
      note("bicubic", milliseconds_of([&] { resize_blank_rows({720, 720}, options); }));
    }
    note("parse JSON", milliseconds_of([&] { const JsonDocument document(text); }));
    note("base64", milliseconds_of([&] { file = decode_base64(*string_member(json, "data")); }));
    const double resize = milliseconds_of([] { resize_blank_rows({720, 720}, imagenet); });
    note("decode JPEG", milliseconds_of([&] { pixels = input.decoder(file); }) - resize);
    note("resize and crop", resize);
    note("normalize", milliseconds_of([&] { pixels = {scale(pixels.front(), input)}; }));
    return pixels;
  }

  Reply postprocess(const Tensors& /*inputs*/, const ModelOutputs& /*outputs*/) override {
    return times_;
  }

 private:
  void note(std::string stage, double milliseconds) {
    const Tensor value(DType::f64, {});
    value.values<double>().front() = milliseconds;
    times_.push_back({std::move(stage), value, Form::item});
  }

  Reply times_;
};

}  // namespace

int main() {
  return run([] {
    return std::make_unique<StageProbe>(Spec{
        .engine = onnxruntime_engine,
        .inputs = {{.name = "data",
                    .encoding = Encoding::image,
                    .decoder = image_decoder(imagenet),
                    .divide = 255,
                    .means = {0.485, 0.456, 0.406},
                    .stddevs = {0.229, 0.224, 0.225}}},
    });
  });
}
