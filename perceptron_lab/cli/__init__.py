"""The `perceptron-lab` command."""
