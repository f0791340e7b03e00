#pragma once

#include <map>
#include <span>
#include <vector>

#include "tasks/texts.h"

namespace torchcdk::multimodal_embedder {

/// The embeddings of labels. They are kept, since the next image will most likely have the same.
class LabelVectors {
 public:
  /// Each label's cosine with `image`, which has unit length. It runs the model for new labels.
  std::vector<double> cosines(const TaskService& service, std::span<const text::TokenIds> labels,
                              std::span<const float> image);

 private:
  /// In one pass. The last label is the longest.
  void embed(const TaskService& service, std::span<const text::TokenIds* const> labels);

  std::map<text::TokenIds, std::vector<float>> known_;
};

}  // namespace torchcdk::multimodal_embedder
