"""Importing a table: preview and column selection."""
