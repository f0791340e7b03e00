#include "tasks/text_embedder.h"

#include "tasks/texts.h"

namespace torchcdk {

TaskFunction text_embedder_task(const TextEmbedderOptions& options) {
  return [options, tokenizer = texts::shipped_tokenizer()](const TaskService& service,
                                                           const Request& request) {
    const Input& input = service.inputs.front();
    const RequestOptions asked(request, service.inputs);
    std::vector<Output> outputs(service.outputs.begin(), service.outputs.end());
    for (Output& output : outputs) {
      output.unit_length = asked.flag("normalize").value_or(output.unit_length);
    }
    const auto prompt = service.prompt_for(request).value_or(input.prompt);
    if (options.fixed_prompt && prompt != input.prompt) {
      throw invalid_input(
          "The request asks for another prompt. This model leaves its prompt out of the "
          "embedding, so it takes only the `prompt` of its settings.");
    }
    const auto text = texts::read_text(service, request, prompt);
    const auto framed = tokenizer->encode(text, std::nullopt, input.most_tokens, Cutting::side());
    return texts::one_row(service, framed, std::move(outputs));
  };
}

}  // namespace torchcdk
