"""Contours of the class regions."""

from collections.abc import Callable

import contourpy
import numpy as np

from perceptron_lab.arrays import Bools, Floats, Ints
from perceptron_lab.insight.geometry.input_slice import Bounds


def compute_outlines(
    classes: Ints, bounds: Bounds, classify_points: Callable[[Floats], Ints], bisection_count: int = 6
) -> dict[int, list[Floats]]:
    """Return closed (x, y) contours by class, for the grid `classes` that covers `bounds`.

    Bisection with `classify_points` refines each vertex, even for step units. Class 0 has no contour.
    """
    row_count, column_count = classes.shape
    loops = [(label, loop) for label in range(1, classes.max() + 1) for loop in _find_closed_contours(classes == label)]
    if not loops:
        return {}
    midpoints = np.concatenate([loop for _label, loop in loops])
    lengths = [len(loop) for _label, loop in loops]
    labels = np.repeat([label for label, _loop in loops], lengths)

    def convert_to_points(pixels: Floats) -> Floats:
        scale = np.array([bounds.width / column_count, -bounds.height / row_count])
        return np.asarray((pixels + 0.5) * scale + (bounds.left, bounds.top))

    first, second = np.floor(midpoints), np.ceil(midpoints)
    is_inner = (first >= 0).all(axis=1) & (second < (column_count, row_count)).all(axis=1)
    first, second, labels = first[is_inner], second[is_inner], labels[is_inner]
    is_first_inside = classes[first[:, 1].astype(int), first[:, 0].astype(int)] == labels
    for _iteration in range(bisection_count):
        midpoint = (first + second) / 2
        matches_first = ((classify_points(convert_to_points(midpoint)) == labels) == is_first_inside)[:, None]
        first, second = np.where(matches_first, midpoint, first), np.where(matches_first, second, midpoint)
    midpoints[is_inner] = (first + second) / 2

    outlines: dict[int, list[Floats]] = {}
    for (label, _loop), points in zip(loops, np.split(convert_to_points(midpoints), np.cumsum(lengths)), strict=False):
        outlines.setdefault(label, []).append(points)
    return outlines


def _find_closed_contours(mask: Bools) -> list[Floats]:
    """Return the contours of `mask` as (column, row) coordinates. Zero padding closes them."""
    padded = np.zeros(np.add(mask.shape, 2))
    padded[1:-1, 1:-1] = mask
    return [line - 1 for line in find_contours(padded, 0.5)]


def find_contours(grid: Floats, level: float) -> list[Floats]:
    return contourpy.contour_generator(z=grid, line_type="Separate").lines(level)  # type: ignore[return-value]
