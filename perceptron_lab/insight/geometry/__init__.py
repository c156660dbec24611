"""Input slices, boundaries, decision lines, hidden space and the loss surface."""
