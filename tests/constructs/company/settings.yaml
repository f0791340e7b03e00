name: churn
source: ssm:///models/churn
engine: onnxruntime
input: {type: float, shape: [1, 2]}
return: {output: {type: float}}
