#include "inputs/text/decoder.h"

#include <algorithm>

#include "core/environment.h"
#include "core/error.h"
#include "inputs/text/load.h"

namespace torchcdk {

Decoder text_decoder(const std::filesystem::path& tokenizer, std::size_t max_length) {
  return [loaded = load_tokenizer(tokenizer), max_length](std::string_view text) -> Tensors {
    const auto framed = loaded->encode(text, std::nullopt, max_length, Cutting::side());
    if (framed.truncated) Cutting::note(max_length);
    const auto& tokens = framed.ids;
    if (tokens.empty()) {
      throw invalid_input("The text has no tokens; the model needs at least one.");
    }
    const Shape shape{1, std::ssize(tokens)};
    const Tensor ids(DType::i64, shape);
    const Tensor mask(DType::i64, shape);
    std::ranges::copy(tokens, ids.values<std::int64_t>().begin());
    std::ranges::fill(mask.values<std::int64_t>(), 1);
    return {ids, mask};
  };
}

Decoder planned_text_decoder(const Setting& options, std::size_t most_tokens) {
  return text_decoder(asset_path(options["tokenizer"].text()), most_tokens);
}

}  // namespace torchcdk
