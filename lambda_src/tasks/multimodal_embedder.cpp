#include "tasks/multimodal_embedder.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/base64.h"
#include "outputs/presets.h"
#include "tasks/multimodal_embedder/label_vectors.h"
#include "tasks/photos.h"
#include "tasks/texts.h"

namespace torchcdk {
namespace {

/// Some servers take an image in a text's place. Here it would be embedded as its letters.
bool is_encoded_image(std::string_view text) {
  constexpr std::size_t smallest_file = 40;
  constexpr auto starts =
      std::to_array<std::string_view>({"data:image/", "/9j/", "iVBORw0KGgo", "R0lGOD", "UklGR"});
  return text.size() >= smallest_file && text.find(' ') == std::string_view::npos &&
         std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

Tensors image_of(const TaskService& service, const Request& request) try {
  const auto encoded = RequestFields(request).typed<std::string_view>("data");
  if (!encoded) return photos::read(service, request).inputs;
  return photos::read(service, RawBytes{decode_base64(*encoded)}).inputs;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::invalid_input && error.kind() != ErrorKind::invalid_json) throw;
  throw Error(error.kind(), std::string(error.what()) + R"( For a text, send {"text": ...}.)");
}

class MultimodalEmbedder {
 public:
  explicit MultimodalEmbedder(candidates::Defaults defaults) : defaults_(std::move(defaults)) {}

  PreparedRequest operator()(const TaskService& service, const Request& request) const {
    const RequestOptions asked(request, service.inputs);
    if (const auto text = asked.text("text")) {
      if (photos::is_in(service, request)) {
        throw invalid_input(R"(The request has both an image and a "text". Send one at a time, )"
                            R"(or score the image against "labels".)");
      }
      if (asked.find("labels") || asked.find("candidate_labels")) {
        throw bad_field("labels", "Only an image is scored against labels, and this is a text.");
      }
      return embedded(service, asked, row_of(service, *text));
    }
    if (auto choice = candidates::read(asked, defaults_, service.outputs.back())) {
      auto labels = tokens_of(service, choice->hypotheses);
      return {{image_of(service, request)}, scorer(service, std::move(*choice), std::move(labels))};
    }
    return embedded(service, asked, {image_of(service, request)});
  }

 private:
  using Finish = decltype(PreparedRequest::finish);

  static PreparedRequest embedded(const TaskService& service, const RequestOptions& asked,
                                  std::vector<Tensors> rows) {
    for (const std::string_view option : {"hypothesis_template", "top_k"}) {
      if (asked.find(option)) throw bad_field(option, R"(It is for an image with "labels".)");
    }
    const Output* field = &service.outputs.front();
    const bool is_unit = asked.flag("normalize").value_or(field->unit_length);
    return {std::move(rows), [field, is_unit](std::span<const ModelOutputs> results) {
              const Tensor& vector = results.front().at(0).tensor;
              return Reply{{field->name, embedding(vector, Pooling::mean, {}, is_unit)}};
            }};
  }

  [[nodiscard]] std::vector<Tensors> row_of(const TaskService& service,
                                            std::string_view text) const {
    if (is_encoded_image(text)) {
      throw invalid_input(R"(The text is an image in base64. POST it to / as {"image": ...}.)");
    }
    texts::Rows rows(service);
    rows.add(tokenizer_->encode(text, {}, service.inputs.front().most_tokens, Cutting::side()));
    return rows.take();
  }

  [[nodiscard]] std::vector<text::TokenIds> tokens_of(
      const TaskService& service, std::span<const std::string> hypotheses) const {
    const std::size_t most = service.inputs.front().most_tokens;
    std::vector<text::TokenIds> labels;
    for (const auto& hypothesis : hypotheses) {
      auto framed = tokenizer_->encode(hypothesis, std::nullopt, most);
      if (framed.truncated) throw candidates::too_long(labels.size(), most);
      labels.push_back(std::move(framed.ids));
    }
    return labels;
  }

  [[nodiscard]] Finish scorer(const TaskService& service, candidates::Choice choice,
                              std::vector<text::TokenIds> labels) const {
    return [service, vectors = vectors_, choice = std::move(choice),
            labels = std::move(labels)](std::span<const ModelOutputs> results) {
      const Tensor image = embedding(results.front().at(0).tensor, Pooling::mean);
      auto logits = vectors->cosines(service, labels, image.values<float>());
      const double scale = std::stod(service.finding("scale"));
      const double bias = std::stod(service.finding("bias"));
      for (double& logit : logits) logit = logit * scale + bias;
      const bool is_sigmoid = service.finding("activation") == "sigmoid";
      return choice.reply(logits, is_sigmoid ? ScoreActivation::sigmoid : ScoreActivation::softmax);
    };
  }

  candidates::Defaults defaults_;
  std::shared_ptr<const text::Tokenizer> tokenizer_ = texts::shipped_tokenizer();
  /// Only a request's `finish` uses it, and those run one at a time.
  std::shared_ptr<multimodal_embedder::LabelVectors> vectors_ =
      std::make_shared<multimodal_embedder::LabelVectors>();
};

}  // namespace

TaskFunction multimodal_embedder_task(const candidates::Defaults& defaults) {
  return MultimodalEmbedder(defaults);
}

}  // namespace torchcdk
