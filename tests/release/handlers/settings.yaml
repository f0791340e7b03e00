# The settings from which `torchcdk template` wrote each NAME.cpp, and with --custom NAME.custom.cpp.
# All have `engine: onnxruntime` too. Where --custom makes no difference, there is one file.
tensors:
  name: sums
  input: {type: float, shape: [-1, 3], columns: [a, b, c]}
  return:
    - {name: output, type: float, nested: true}
    - {name: best, type: long, operations: argmax, arguments: 1}
image_classifier: {labels: labels.txt, top_k: 2, input: {resize: 24, crop: 20, interpolation: bicubic}}
image_embedder: {input: {resize: 20, crop: 20}}
image_segmenter: {labels: labels.txt, input: {resize: 32}}
object_detector:
  labels: labels.txt
  threshold: 0.6
  activation: sigmoid
  normalize: {means: 0.5, stddevs: 0.25}
  input: {resize: [32, 40]}
question_answerer: {tokenizer: tokenizer.json}
table_classifier:
  labels: labels.txt
  keep: id
  input: {columns: [{name: age, fill: 30, mean: 40, stddev: 10}, {name: plan, categories: [A, B]}]}
table_regressor: {input: {columns: [a, b, c]}}
text_classifier: {tokenizer: tokenizer.json, labels: labels.txt, max_length: 8}
text_embedder: {tokenizer: tokenizer.json, prompt: "a "}
text_reranker: {tokenizer: tokenizer.json}
token_classifier: {tokenizer: tokenizer.json, labels: labels.txt, aggregation: first}
