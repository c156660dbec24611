"""Tables as people save them: reading one, choosing what to learn from it, and writing CSV."""
