# BERT trained on CoNLL-2003 (MIT): a text in, its people, places and organisations out.
source: hf://dslim/bert-base-NER@d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc
name: entities
# The float weights alone are larger than a Lambda zip may be, so there is nothing to fall back to.
quantize: int16
# Whole words, each with the label of its first token, which is the one that this model learned.
aggregation: first
