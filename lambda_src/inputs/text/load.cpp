#include "inputs/text/load.h"

#include <map>

#include "core/error.h"
#include "inputs/text/packed.h"

namespace torchcdk {

std::shared_ptr<const text::Tokenizer> load_tokenizer(const std::filesystem::path& path) try {
  // A task and its input's decoder both ask for it.
  static std::map<std::filesystem::path, std::weak_ptr<const text::Tokenizer>> loaded;
  // Nothing shows that a packed file was made from the JSON that lies beside it.
  if (path.extension() == ".json" && std::filesystem::exists(path)) {
    throw Error(ErrorKind::init_error,
                "It is not packed. Name the tokenizer.bin that the build, or `torchcdk template`, "
                "makes from the settings' `tokenizer`.");
  }
  auto packed = path;
  if (path.extension() == ".json") packed.replace_extension(".bin");
  auto tokenizer = loaded[packed].lock();
  if (!tokenizer) tokenizer = std::make_shared<const text::Tokenizer>(text::map_tokenizer(packed));
  loaded[packed] = tokenizer;
  return tokenizer;
} catch (const std::exception& cause) {
  throw Error(ErrorKind::init_error,
              "The tokenizer " + path.string() + " could not be loaded: " + cause.what());
}

}  // namespace torchcdk
