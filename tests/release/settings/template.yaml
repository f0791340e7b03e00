# What `torchcdk template` writes when it is given no settings.
input: {type: base64, shape: [1, 3, 64, 64], cast: float, divide: 255}
normalize:
  means: [0.485, 0.456, 0.406]
  stddevs: [0.229, 0.224, 0.225]
return:
  result: {name: label, type: int, operations: argmax, item: true}
