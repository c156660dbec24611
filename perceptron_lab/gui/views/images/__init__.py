"""The views that replace the input plane for image data."""
