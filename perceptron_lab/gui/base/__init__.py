"""Theme, painting and event-loop helpers."""
