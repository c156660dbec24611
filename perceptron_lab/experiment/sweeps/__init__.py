"""Sweeps: parallel runs of one experiment over settings and seeds."""
