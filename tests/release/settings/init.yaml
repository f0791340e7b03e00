# For a model that is already saved, write `source: FILE` instead.
export: export.py
input:
  type: float
  shape: [-1, 4]
return:
  - {name: species, type: long, operations: argmax, arguments: 1}
  - {name: probabilities, type: float, operations: softmax, arguments: 1, nested: true}
# Requests for the parity check and the smoke test.
examples: [example.json]
