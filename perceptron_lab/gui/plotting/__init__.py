"""Axes, navigation, markers and charts."""
