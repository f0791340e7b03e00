handler: text_classifier
name: distilbert-sentiment
export: export.py
labels: labels.txt
# The fine-tuned model shares its base model's vocabulary.
tokenizer: hf://distilbert/distilbert-base-uncased@12040accade4e8a0f71eabdb258fecc2e7e948be/tokenizer.json
engine: onnxruntime
# The float weights alone are larger than a Lambda zip may be.
quantize: int8
# These are clear-cut, so the build's check finds a broken conversion. It does not bound the error
# on mixed or neutral texts, where int8 can move a probability by tenths and change the label.
examples:
  - examples/word.txt
  - examples/praise.txt
  - examples/complaint.txt
  - examples/review.txt
