#include "tasks/text_classifier.h"

#include "tasks/texts.h"

namespace torchcdk {

TaskFunction text_classifier_task() {
  return
      [tokenizer = texts::shipped_tokenizer()](const TaskService& service, const Request& request) {
        const Input& input = service.inputs.front();
        const RequestOptions asked(request, service.inputs);
        std::vector<Output> outputs(service.outputs.begin(), service.outputs.end());
        for (Output& output : outputs) {
          output.top_k = asked.count("top_k").value_or(output.top_k);
          if (asked.flag("raw_scores").value_or(false)) output.activation = ScoreActivation::none;
        }
        const auto text =
            texts::read_text(service, request, service.prompt_for(request).value_or(input.prompt));
        const auto pair = asked.text("pair");
        if (pair && service.manifest.fit.findings.contains("pairs")) {
          throw bad_field("pair",
                          "The model was saved without `token_type_ids`, so it cannot "
                          "tell two texts apart. Save it with that input, and build again.");
        }
        const auto framed = tokenizer->encode(text, pair, input.most_tokens, Cutting::side());
        return texts::one_row(service, framed, std::move(outputs));
      };
}

}  // namespace torchcdk
