"""An ONNX file from scikit-learn, XGBoost or LightGBM: its columns, and its classes."""
