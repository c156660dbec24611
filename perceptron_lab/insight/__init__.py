"""Results derived from an experiment, without Qt."""
