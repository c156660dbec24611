"""Rows to learn from: truth tables, generated shapes, and the inputs made from them."""
