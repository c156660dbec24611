"""Inside the network: distributions, gradient sizes and inactive units by layer."""
