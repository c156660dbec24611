"""Lessons and exercises: their file, their goals and their locks."""
