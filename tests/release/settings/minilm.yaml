handler: text_embedder
name: minilm
export: export.py
tokenizer: hf://sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41/tokenizer.json
# Where Sentence Transformers cuts this model's texts.
max_length: 256
engine: onnxruntime
