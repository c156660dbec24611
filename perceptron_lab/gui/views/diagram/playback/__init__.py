"""The animation of one update on the diagram."""
