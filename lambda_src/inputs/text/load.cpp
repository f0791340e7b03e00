#include "inputs/text/load.h"

#include "core/environment.h"
#include "core/error.h"
#include "inputs/text/packed.h"
#include "inputs/text/tokenizer_json.h"

namespace torchcdk {

std::shared_ptr<const text::Tokenizer> load_tokenizer(const std::filesystem::path& path) {
  try {
    return std::make_shared<const text::Tokenizer>(path.extension() == ".bin"
                                                       ? text::map_tokenizer(path)
                                                       : text::parse_tokenizer(read_file(path)));
  } catch (const std::exception& cause) {
    throw Error(ErrorKind::init_error,
                "The tokenizer " + path.string() + " could not be loaded: " + cause.what());
  }
}

}  // namespace torchcdk
