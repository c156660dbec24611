"""Exporting images, animations, code and predictions."""
