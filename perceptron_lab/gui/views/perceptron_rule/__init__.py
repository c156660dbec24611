"""The perceptron rule, one row at a time."""
