"""Formats for use outside the app."""
