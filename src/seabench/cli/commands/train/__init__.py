"""Train a model and export it as ONNX (extra: train)."""
