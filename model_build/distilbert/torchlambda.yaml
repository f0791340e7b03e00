# DistilBERT trained on SST-2 (Apache-2.0): a text in, POSITIVE or NEGATIVE out.
source: hf://distilbert/distilbert-base-uncased-finetuned-sst-2-english@714eb0fa89d2f80546fda750413ed43d93601a13
name: distilbert-sentiment
# The float weights alone are larger than a Lambda zip may be, so there is nothing to fall back to.
quantize: int16
# These are clear-cut. The build also tries neutral texts, where rounding errs most.
examples:
  - examples/word.txt
  - examples/praise.txt
  - examples/complaint.txt
  - examples/review.txt
