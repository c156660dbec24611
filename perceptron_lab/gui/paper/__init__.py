"""PDF worksheets, answer keys and feedback. They use no widget, so they run on any thread and without a display."""
