"""Losses, the backward pass, optimizers and the training engine."""
