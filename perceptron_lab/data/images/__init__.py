"""Image datasets: their model, their readers, and the preparation of a picture for a network."""
