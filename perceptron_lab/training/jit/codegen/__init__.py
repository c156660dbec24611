"""A tracing compiler from NumPy expressions to SIMD machine code. It knows nothing of networks."""
