# The settings of a Lambda function. The values are applied in this order:
# reshape, cast, divide, normalize, the model, operations.

# For `torchcdk package` and TorchFunction, name the model, relative to this file:
# source: model.ptc

grad: false # run with autograd on
optimize: false # TorchScript's run-time optimiser, which makes the first calls slow
validate_json: true # the three `validate` keys are accepted, but the checks always run
model: /opt/model.ptc # where the function finds the model

input:
  name: data # the request's field
  type: base64 # raw uint8 bytes; or image, text, or a list of byte, int, long, float...
  validate: true
  shape: [1, 3, width, height] # each a size, -1, or the name of an integer field of the request
  validate_shape: true
  cast: float
  divide: 255

normalize: # one value, or one for each channel
  means: [0.485, 0.456, 0.406]
  stddevs: [0.229, 0.224, 0.225]

return: # `output`, `result` or both
  output: # the model's output, as a flat list
    type: double
    name: output
    item: false
  result: # the output after `operations`
    type: int
    name: result
    operations: argmax # a torch:: function, or a list of them
    arguments: 1 # entry i belongs to operation i
    item: true # one number, not a list
