#include "inputs/text/load.h"

#include <map>

#include "core/environment.h"
#include "core/error.h"
#include "inputs/text/packed.h"
#include "inputs/text/tokenizer_json.h"

namespace torchcdk {

std::shared_ptr<const text::Tokenizer> load_tokenizer(const std::filesystem::path& path) {
  // A task and its input's decoder both ask for it.
  static std::map<std::filesystem::path, std::weak_ptr<const text::Tokenizer>> loaded;
  if (auto known = loaded[path].lock()) return known;
  try {
    auto tokenizer = std::make_shared<const text::Tokenizer>(
        path.extension() == ".bin" ? text::map_tokenizer(path)
                                   : text::parse_tokenizer(read_file(path)));
    loaded[path] = tokenizer;
    return tokenizer;
  } catch (const std::exception& cause) {
    throw Error(ErrorKind::init_error,
                "The tokenizer " + path.string() + " could not be loaded: " + cause.what());
  }
}

}  // namespace torchcdk
