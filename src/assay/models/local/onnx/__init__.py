"""This package writes ONNX graphs from published weights, so that no local model needs PyTorch."""
