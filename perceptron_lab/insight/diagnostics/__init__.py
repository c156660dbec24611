"""Run statistics, checks, fixes and advice."""
