"""Standardization of each column to zero mean and unit variance."""

from dataclasses import dataclass

import numpy as np

from perceptron_lab.arrays import Bools, Floats, make_read_only


@dataclass(frozen=True, eq=False)
class Scaling:
    mean: Floats  # For each input column. A missing value is filled with it.
    scale: Floats
    target_mean: Floats  # For each output; 0 and 1 for classes.
    target_scale: Floats
    is_applied: bool = True  # False for a network that takes raw values: then `mean` only fills missing ones.

    def __post_init__(self) -> None:
        make_read_only(self.mean, self.scale, self.target_mean, self.target_scale)

    def scale_inputs(self, x: Floats) -> Floats:
        if not self.is_applied:
            return np.where(np.isnan(x), self.mean, x)
        with np.errstate(over="ignore"):
            scaled = x - self.mean
            scaled /= self.scale
        scaled[np.isnan(scaled)] = 0
        return scaled

    def scale_targets(self, targets: Floats) -> Floats:
        return (targets - self.target_mean) / self.target_scale

    def unscale_outputs(self, y: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return y * self.target_scale + self.target_mean


def compute_mean_and_scale(values: Floats, row_mask: Bools) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation over `row_mask`. A constant column has scale 1."""
    mean, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for index, column in enumerate(values.T):
        present = column[row_mask & ~np.isnan(column)]
        if len(present) and present.min() == present.max():
            mean[index] = present[0]
        elif len(present):
            magnitude = 2.0 ** (np.frexp(abs(present).max())[1] - 1)  # Prevents overflow in std().
            present = present / magnitude
            mean[index], scale[index] = present.mean() * magnitude, present.std() * magnitude or 1
    return mean, scale
