"""The network diagram and its editor."""
