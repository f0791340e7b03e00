#include "engines/halves.h"

#include <tuple>
#include <utility>

#include "core/error.h"
#include "engines/fitted.h"

namespace torchcdk {
namespace {

class HalvesEngine final : public Engine {
 public:
  HalvesEngine(const Manifest& whole, const EngineOptions& options, EngineFactory open)
      : options_(options),
        open_(open),
        image_{manifest_of(whole, "image"), nullptr},
        text_{manifest_of(whole, "text"), nullptr} {}

  [[nodiscard]] std::string_view name() const override { return either().name(); }
  [[nodiscard]] std::string version() const override { return either().version(); }

  void warm() override {
    std::ignore = loaded(image_);
    std::ignore = loaded(text_);
  }

  ModelOutputs forward(const Tensors& inputs) override {
    Engine& half = loaded(inputs.at(0).type() == DType::i64 ? text_ : image_);
    if (std::exchange(profiles_next_, false)) (profiled_ = &half)->start_profile();
    return half.forward(inputs);
  }

  Tensor apply(std::string_view field, std::span<const Operation> chain,
               const Tensor& tensor) override {
    return either().apply(field, chain, tensor);
  }

  Tensors gradients(const Tensors& /*inputs*/, std::string_view /*output*/,
                    std::int64_t /*target*/) override {
    throw model_error("A model of two halves computes no gradients.");
  }

  /// A trace holds one model, so it is of the half that runs first.
  void start_profile() override { profiles_next_ = true; }
  std::vector<OperatorCost> finish_profile(const std::filesystem::path& trace) override {
    profiles_next_ = false;
    if (profiled_ == nullptr) return {};
    return std::exchange(profiled_, nullptr)->finish_profile(trace);
  }

 private:
  struct Half {
    Manifest manifest;
    std::unique_ptr<Engine> engine;
  };

  static Manifest manifest_of(const Manifest& whole, const std::string& half) {
    const auto file = whole.model.filename().string() + "." + half + "/model.ptc.json";
    return read_manifest(whole.verified(file).replace_extension());
  }

  Engine& loaded(Half& half) const try {
    if (!half.engine)
      half.engine = fitted_engine(open_(half.manifest, options_), half.manifest.fit);
    return *half.engine;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::init_error) throw;
    throw model_error(error.what());
  }

  [[nodiscard]] Engine& either() const { return loaded(image_.engine ? image_ : text_); }

  EngineOptions options_;
  EngineFactory open_;
  mutable Half image_;
  mutable Half text_;
  bool profiles_next_ = false;
  Engine* profiled_ = nullptr;
};

}  // namespace

std::unique_ptr<Engine> halves_engine(const Manifest& manifest, const EngineOptions& options,
                                      EngineFactory open) {
  return std::make_unique<HalvesEngine>(manifest, options, open);
}

}  // namespace torchcdk
