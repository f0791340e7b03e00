#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "engines/fit.h"

namespace torchcdk {

struct TensorInfo {
  std::string name;
  std::string type;
  Shape shape;  ///< -1 for a size that varies
};

/// What the build knows about a model. It lies beside the model, as `<model>.json`.
/// File names are relative to the model's folder.
struct Manifest {
  struct File {
    std::uintmax_t size = 0;
    std::string xxh3;
  };
  /// A faster form of the model that gives right answers on one class of CPU only.
  struct Tuned {
    std::string cpu_class;
    std::string file;
    bool has_all_weights = false;  ///< whether the portable form reads its weights from this file
  };
  /// How a text's rows are padded to share a pass with longer ones.
  struct Padding {
    std::int64_t id = 0;
    std::vector<bool> by_token;  ///< for each output, whether its second axis is that of the tokens
  };

  std::filesystem::path model;
  std::string name;
  std::string sha256;
  std::string format = "torchscript";  ///< or "aotinductor" or "onnx"
  bool rows_independent = false;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<std::string> labels;
  std::string operators;  ///< a library of those that libtorch lacks, if the model needs one
  std::optional<Tuned> tuned;
  std::optional<Padding> padding;
  std::map<std::string, std::string, std::less<>> operations;  ///< reply field to its graph
  std::map<std::string, File, std::less<>> files;
  ModelFit fit;

  /// The path of one of the layer's files. Throws `init_error` if it is missing or damaged.
  [[nodiscard]] std::filesystem::path verified(const std::string& file) const;
};

/// With no manifest beside it, the model is taken to be plain TorchScript.
Manifest read_manifest(const std::filesystem::path& model);

/// The lesser of `most` and the number of tokens that the model at `model`, under /opt, can take.
std::size_t token_limit(const std::filesystem::path& model, std::size_t most);

}  // namespace torchcdk
