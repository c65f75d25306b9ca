"""Local models, run on ONNX Runtime."""
