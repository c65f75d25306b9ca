"""ONNX graphs, written from published weights, so that no model needs PyTorch."""
