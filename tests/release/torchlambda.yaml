name: sums
engine: onnxruntime
input: {type: float, shape: [-1, 3], columns: [a, b, c]}
return:
  - {name: output, type: float, nested: true}
  - {name: best, type: long, operations: argmax, arguments: 1}
