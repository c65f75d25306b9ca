"""This package downloads the local models, and runs them on ONNX Runtime."""
