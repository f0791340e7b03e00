# Sentence Transformers' all-MiniLM-L6-v2 (Apache-2.0): a text in, 384 numbers out.
source: hf://sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
name: minilm
