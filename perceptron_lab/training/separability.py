"""Linear separability of two classes, decided by linear programming."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.arrays import Bools, Floats, Ints, as_finite_array, encode_labels
from perceptron_lab.errors import LabError
from perceptron_lab.network.forward import ZERO_TOLERANCE, snap_to_zero
from perceptron_lab.translation import _

_MAX_RESCALINGS, _ROWS_PER_ITERATION = 4, 100
_SOLVER_TOLERANCE = 1e-9


class Overlap(NamedTuple):
    """A proof of inseparability: a convex combination of each class's `rows` gives the same point."""

    rows: Ints
    coefficients: Floats  # They sum to 1 within each class.


def separating_line(x: ArrayLike, labels: ArrayLike) -> tuple[Floats, float] | None:
    """Return (weights, bias) of a step neuron that fires for exactly the larger of two `labels`, or None.

    If all rows have one label, it fires unless that label is a number no larger than 0.
    """
    rows = as_finite_array(x, "x").astype(np.float64)
    try:
        raw_labels = np.asarray(labels)
    except ValueError:
        raise LabError(_("{name} must be a rectangular array of numbers.").format(name="labels")) from None
    if rows.ndim != 2 or not rows.size or raw_labels.shape not in ((len(rows),), (len(rows), 1)):
        message = _("x must be (rows, inputs) and labels must be (rows,); got shapes {x} and {labels}.")
        raise LabError(message.format(x=rows.shape, labels=raw_labels.shape))
    classes, class_indices = encode_labels(raw_labels.ravel())
    if len(classes) > 2:
        raise LabError(_("labels must have at most 2 classes; got {count}.").format(count=len(classes)))
    is_all_positive = len(classes) == 1 and (classes.dtype.kind not in "biuf" or classes[0] > 0)
    result = find_separator(rows, (class_indices == 1) | is_all_positive)
    return None if isinstance(result, Overlap) else result


def find_separator(
    x: Floats, fires: Bools, on_iteration: Callable[[], object] = lambda: None
) -> tuple[Floats, float] | Overlap:
    """Return (weights, bias), or proof that none exist. `on_iteration` may raise an exception to cancel."""
    if fires.all() or not fires.any():
        return np.zeros(x.shape[1]), 1.0 if fires.any() else -1.0
    low, high = x.min(axis=0), x.max(axis=0)
    half_range = np.where(low < high, np.maximum(high / 2 - low / 2, 1e-307), np.inf)
    center, basis = low / 2 + high / 2, np.eye(x.shape[1])
    for _attempt in range(_MAX_RESCALINGS):
        scaled = (x / 2 - center / 2) / half_range * 2 @ basis
        direction, overlap = _maximize_margin(scaled, fires, on_iteration)
        if line := _round_separator(x, fires, basis @ direction / half_range):
            return line
        support = x[overlap.rows]
        signed = np.where(fires[overlap.rows], overlap.coefficients, -overlap.coefficients)
        if len(support) and _is_zero_combination(signed, support):
            break
        # The margin may be below the solver's tolerance. Rescale around the support rows and retry.
        center = support[0]
        _left, singular_values, directions = np.linalg.svd((support / 2 - center / 2) / half_range * 2)
        magnitudes = np.ones(len(basis))
        rounding = ZERO_TOLERANCE * (abs(support).max(axis=0) / half_range) @ abs(directions[: len(singular_values)].T)
        magnitudes[: len(singular_values)] = np.where(
            singular_values > np.maximum(rounding, ZERO_TOLERANCE * singular_values[0]), singular_values, 1
        )
        basis = directions.T / np.maximum(magnitudes, 1e-150)
    return overlap


def _is_zero_combination(coefficients: Floats, rows: Floats) -> bool:
    return not snap_to_zero(coefficients @ rows, abs(coefficients) @ abs(rows)).any()


def _maximize_margin(x: Floats, fires: Bools, on_iteration: Callable[[], object]) -> tuple[Floats, Overlap]:
    """Maximize m such that ±(w·x + b) ≥ m on every row, with each weight from −1 to 1.

    Few constraints are active, so the program starts with two rows and adds the violated ones iteratively.
    """
    from scipy.optimize import linprog

    column_count = x.shape[1]
    norms = np.maximum(abs(x).max(axis=1), 1)  # Normalize, so that outliers do not dominate.
    signed = np.column_stack([x, np.ones(len(x))]) * (np.where(fires, 1, -1) / norms)[:, None]
    active = np.array([fires.argmax(), fires.argmin()])
    while True:
        on_iteration()
        solution = linprog(
            np.append(np.zeros(column_count + 1), -1),
            A_ub=np.column_stack([-signed[active], np.ones(len(active))]),
            b_ub=np.zeros(len(active)),
            bounds=[(-1, 1)] * column_count + [(-column_count - 1, column_count + 1), (None, None)],
        )
        if solution.x is None:
            raise LabError(_("The search for a line did not finish. Try fewer columns."))
        margin = solution.x[-1]
        slack = signed @ solution.x[:-1] - margin
        slack[active] = 0
        violated = np.flatnonzero(slack < -_SOLVER_TOLERANCE)
        if margin <= _SOLVER_TOLERANCE or not len(violated):
            break
        active = np.append(active, violated[np.argsort(slack[violated])[: _ROWS_PER_ITERATION + column_count]])
    # The dual solution identifies the support rows.
    coefficients = -np.asarray(solution["ineqlin"].marginals) / norms[active]
    rows, coefficients = active[coefficients > 0], coefficients[coefficients > 0]
    totals = np.bincount(fires[rows], coefficients, minlength=2)
    return solution.x[:column_count], Overlap(rows, coefficients / totals[fires[rows].astype(int)])


def _round_separator(x: Floats, fires: Bools, weights: Floats) -> tuple[Floats, float] | None:
    """Return the separator near `weights` that has the fewest digits and keeps most of the margin."""

    def compute_gap(weights: Floats) -> tuple[float, float]:
        projections = x @ weights
        return float(projections[~fires].max()), float(projections[fires].min())

    with np.errstate(all="ignore"):
        low, high = compute_gap(weights)
        max_gap = high - low
        if not 0 < max_gap < np.inf:
            return None
        for digits in range(1, 18):
            rounded = np.array([float(f"{weight:.{digits}g}") + 0.0 for weight in weights])
            low, high = compute_gap(rounded)
            if not high - low >= 0.7 * max_gap:
                continue
            middle = low / 2 + high / 2
            thresholds = (0.0, *(float(f"{middle:.{count}g}") for count in range(1, 18)))
            threshold = next(threshold for threshold in thresholds if abs(threshold - middle) <= (high - low) / 8)
            magnitudes = abs(x) @ abs(rounded) + abs(threshold)
            # If the gap is within the zero tolerance, the line passes through the nearest negative row.
            for bias in (0.0 - threshold, 0.0 - low):
                if np.array_equal(snap_to_zero(x @ rounded + bias, magnitudes) > 0, fires):
                    return rounded, bias
    return None
