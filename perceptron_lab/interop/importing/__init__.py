"""Networks that were trained elsewhere: scikit-learn, PyTorch, ONNX and textbook arrays."""
