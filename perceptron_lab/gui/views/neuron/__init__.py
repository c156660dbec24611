"""The selected neuron."""
