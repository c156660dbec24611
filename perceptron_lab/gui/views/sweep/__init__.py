"""Runs from many seeds or learning rates."""
