# An embedder and a reranker in one function.
models:
  embed: ../minilm/torchlambda.yaml
  rerank: ../reranker/torchlambda.yaml
