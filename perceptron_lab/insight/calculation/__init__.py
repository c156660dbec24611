"""Worked calculations: expressions, notation and worksheets."""
