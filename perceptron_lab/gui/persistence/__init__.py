"""Saving, opening and autosave."""
