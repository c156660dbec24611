"""A network, its data and its settings as one immutable value, and what can be done with it."""
