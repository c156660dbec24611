"""The worked forward and backward passes."""
