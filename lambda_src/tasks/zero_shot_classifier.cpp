#include "tasks/zero_shot_classifier.h"

#include <utility>

#include "outputs/fields.h"
#include "tasks/texts.h"

namespace torchcdk {
namespace {

struct Entailments {
  candidates::Choice choice;
  std::size_t entailment;
  /// The class that each label is weighed against. With none, the labels are against each other.
  std::optional<std::size_t> contradiction;

  Reply operator()(std::span<const ModelOutputs> pairs) const {
    std::vector<double> logits;
    for (const auto& outputs : pairs) {
      const Tensor classes = select_output(outputs, "").tensor.to(DType::f64);
      const auto values = classes.values<double>();
      if (std::max(entailment, contradiction.value_or(0)) >= values.size()) {
        throw model_error("The model gave too few scores for a text and a label.");
      }
      logits.push_back(values[entailment] - (contradiction ? values[*contradiction] : 0));
    }
    return choice.reply(logits,
                        contradiction ? ScoreActivation::sigmoid : ScoreActivation::softmax);
  }
};

std::vector<Tensors> pairs_of(const TaskService& service, const text::Tokenizer& tokenizer,
                              std::string_view premise, std::span<const std::string> hypotheses) {
  const std::size_t most = service.inputs.front().most_tokens;
  const std::size_t longest = most - std::min(most, tokenizer.special_count(/*pair=*/true) + 1);
  text::Excerpt first(tokenizer, premise, most, Cutting::side());
  texts::Rows rows(service);
  bool is_counted = false;
  for (std::size_t index = 0; index < hypotheses.size(); ++index) {
    const auto second = tokenizer.tokens(hypotheses[index], longest + 1);
    if (second.size() > longest) throw candidates::too_long(index, longest);
    auto framed = first.before(second);
    // It is one text that is cut, in however many pairs.
    framed.truncated = framed.truncated && !std::exchange(is_counted, true);
    rows.add(framed);
  }
  return rows.take();
}

}  // namespace

TaskFunction zero_shot_classifier_task(const ZeroShotClassifierOptions& options) {
  return [options, tokenizer = texts::shipped_tokenizer()](const TaskService& service,
                                                           const Request& request) {
    const RequestOptions asked(request, service.inputs);
    const auto prompt = service.prompt_for(request).value_or(service.inputs.front().prompt);
    const auto premise = texts::read_text(service, request, prompt);
    if (premise.size() == prompt.size()) throw invalid_input("The text is empty.");
    auto choice = candidates::read(asked, options.defaults, service.outputs.front());
    if (!choice) {
      throw invalid_input(R"(The request has no "labels" to choose from. Send a list of them, )"
                          "or write `candidate_labels` in the settings.");
    }
    auto rows = pairs_of(service, *tokenizer, premise, choice->hypotheses);
    const auto place = [&](std::string_view name) { return std::stoul(service.finding(name)); };
    const bool is_each_alone =
        asked.flag("multi_label").value_or(options.multi_label) || rows.size() == 1;
    return PreparedRequest{
        std::move(rows),
        Entailments{std::move(*choice), place("entailment"),
                    is_each_alone ? std::optional(place("contradiction")) : std::nullopt}};
  };
}

}  // namespace torchcdk
