#include "tasks/text_classifier.h"

#include "tasks/texts.h"

namespace torchcdk {

TaskFunction text_classifier_task() {
  return
      [tokenizer = texts::shipped_tokenizer()](const TaskService& service, const Request& request) {
        const Input& input = service.inputs.front();
        const RequestFields fields(request);
        const auto parameters = fields.inside("parameters");
        std::vector<Output> outputs(service.outputs.begin(), service.outputs.end());
        for (Output& output : outputs) {
          output.top_k = parameters.count("top_k").value_or(output.top_k);
          if (parameters.flag("raw_scores").value_or(false))
            output.activation = ScoreActivation::none;
        }
        const auto text =
            texts::read_text(service, request, parameters.text("prompt").value_or(input.prompt));
        const auto pair = input.name == "pair" ? std::nullopt : fields.text("pair");
        return texts::one_row(service, tokenizer->encode(text, pair, input.most_tokens),
                              std::move(outputs));
      };
}

}  // namespace torchcdk
