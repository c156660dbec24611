"""Lectures: the open slides and the panel that edits them."""
