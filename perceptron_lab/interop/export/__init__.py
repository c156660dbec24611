"""Exporting a network as code or ONNX, and data as CSV."""
