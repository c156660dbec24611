from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.data.tables.limits import MAX_CELLS
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.calculation.notation import Notation
from perceptron_lab.insight.geometry.line_text import format_sum
from perceptron_lab.numerals import format_significant, format_subscript
from perceptron_lab.training.separability import Overlap, find_separator
from perceptron_lab.translation import _

# Up to this input count, an inseparable truth table has two rows of each class with the same midpoint.
_MAX_BITS = 8


@dataclass(frozen=True, eq=False)
class SeparabilityResult:
    data: Dataset
    output: int
    line: tuple[Floats, float] | None  # (weights, bias) on the scaled columns.
    overlap: Overlap | None = None

    @property
    def is_positive(self) -> Bools:
        return np.asarray(self.data.labels[:, self.output] == 1)

    @property
    def has_inequalities(self) -> bool:
        return self.data.is_truth_table and self.data.inputs.shape[1] <= _MAX_BITS


def has_two_classes(data: Dataset) -> bool:
    return len(data.classes) == 2 and len(data) > 1


def check_separability(
    experiment: Experiment, output: int = 0, on_iteration: Callable[[], object] = lambda: None
) -> SeparabilityResult:
    """Test all rows for the target column `output`. The returned line is fitted to the training rows only."""
    data = experiment.data
    if isinstance(data, ImageDataset) and data.inputs.size > MAX_CELLS:
        raise LabError(_("Separability can be tested on at most {maximum:,} pixel values.").format(maximum=MAX_CELLS))
    result = SeparabilityResult(data, output, None)
    x = data.scale_inputs(data.inputs)
    complete_rows = np.flatnonzero(np.isfinite(x).all(axis=1))
    solution = find_separator(x[complete_rows], result.is_positive[complete_rows], on_iteration)
    if not isinstance(solution, Overlap):
        train_rows = np.intersect1d(complete_rows, experiment.splits.train)
        if 0 < len(train_rows) < len(complete_rows):
            fitted = find_separator(x[train_rows], result.is_positive[train_rows], on_iteration)
            solution = solution if isinstance(fitted, Overlap) else fitted
        return replace(result, line=solution)
    crossing = _find_crossing_pairs(data.inputs, result.is_positive) if result.has_inequalities else None
    return replace(result, overlap=crossing or Overlap(complete_rows[solution.rows], solution.coefficients))


def _find_crossing_pairs(x: Floats, is_positive: Bools) -> Overlap | None:
    negative_pairs = {tuple(x[i] + x[j]): (i, j) for i, j in combinations(np.flatnonzero(~is_positive), 2)}
    for i, j in combinations(np.flatnonzero(is_positive), 2):
        if pair := negative_pairs.get(tuple(x[i] + x[j])):
            return Overlap(np.array([i, j, *pair]), np.full(4, 0.5))
    return None


def format_inequalities(
    result: SeparabilityResult, notation: Notation, shows_thresholds: bool
) -> list[list[tuple[str, str]]]:
    """Return (caption, inequality) for each overlap row and for their sum: positive class, then negative."""
    assert result.overlap is not None

    def format_inequality(inputs: Floats, row_count: int, sign: str) -> str:
        terms = [(value, "w" + format_subscript(i + 1)) for i, value in enumerate(inputs.tolist())]
        if shows_thresholds:
            return f"{format_sum(terms, '')} {sign} {format_sum([(row_count, notation.threshold)], '')}"
        return f"{format_sum([*terms, (row_count, notation.bias)], '')} {sign} 0"

    sides = []
    for target, sign in ((1, ">"), (0, "≤")):
        x = result.data.inputs[[row for row in result.overlap.rows if result.is_positive[row] == target]]
        entries = [
            (f"({', '.join(map(format_significant, row))}) → {target}", format_inequality(row, 1, sign)) for row in x
        ]
        sides.append([*entries, (_("Added up"), format_inequality(x.sum(axis=0), len(x), sign))])
    return sides


def compute_convex_hull(points: Floats) -> Floats:
    from scipy.spatial import ConvexHull

    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 4:
        return points
    ranges = np.ptp(points, axis=0)
    # QJ perturbs the input, so that collinear points have a hull too.
    convex_hull = ConvexHull((points - points.min(axis=0)) / np.where(ranges, ranges, 1), qhull_options="QJ")
    return points[convex_hull.vertices]
