"""Compiles the NumPy passes into a training loop for one network shape."""
