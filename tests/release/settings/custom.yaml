# Deploy with TorchFunction(..., source="model.pt", handler_dir="examples/custom_handler/handler").
handler: image_classifier
top_k: 3
