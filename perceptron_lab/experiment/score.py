from dataclasses import dataclass, field

import numpy as np

from perceptron_lab.arrays import Bools, Floats


@dataclass(frozen=True)
class SplitScore:
    row_count: int
    loss: float
    correct_count: int | None  # Classification only.
    r2: float | None  # Regression only; None if the targets are constant.

    @property
    def accuracy(self) -> float | None:
        return None if self.correct_count is None else self.correct_count / self.row_count


@dataclass(frozen=True, eq=False)
class Score:
    outputs: Floats = field(repr=False)  # (rows, outputs), in the data's order and the network's units.
    is_misclassified: Bools = field(repr=False)
    train: SplitScore | None
    test: SplitScore | None
    is_solved: bool  # Whether every row is classified correctly.


def score_split(y: Floats, targets: Floats, losses: Floats, is_misclassified: Bools | None) -> SplitScore | None:
    if not len(y):
        return None
    with np.errstate(all="ignore"):
        loss = float(losses.mean())
        if is_misclassified is not None:
            return SplitScore(len(y), loss, len(y) - int(is_misclassified.sum()), None)
    return SplitScore(len(y), loss, None, compute_r2(y, targets))


def compute_r2(y: Floats, targets: Floats) -> float | None:
    """Return None if `targets` are constant or empty, or if the error overflows."""
    if not (targets != targets[:1]).any():
        return None
    with np.errstate(all="ignore"):
        r2 = 1 - np.square(y - targets).sum() / np.square(targets - targets.mean(axis=0)).sum()
    return float(r2) if np.isfinite(r2) else None


def format_accuracy(correct_count: int, row_count: int) -> str:
    """Format a percentage, rounded down so that 100% means every row."""
    return f"{1000 * correct_count // row_count / 10:g}%"
