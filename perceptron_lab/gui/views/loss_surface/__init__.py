"""The loss surface over two parameters."""
