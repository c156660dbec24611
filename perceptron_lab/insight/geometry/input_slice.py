"""The two-dimensional slice of input space that plots and heatmaps show."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.drawing import Drawing

_MAX_NARROW_COLUMNS = 8
_ONE_HOT_RANGES = (-0.25, 1.25), (0.0, 1.8)  # For x and y.


class Bounds(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def build_grid(self, column_count: int, row_count: int) -> Floats:
        """Return the (x, y) centers of a pixel grid, in row-major order from the top left."""
        points = np.empty((row_count, column_count, 2))
        points[..., 0] = self.left + self.width * (np.arange(column_count) + 0.5) / column_count
        points[..., 1] = (self.top - self.height * (np.arange(row_count) + 0.5) / row_count)[:, None]
        return points.reshape(-1, 2)

    def add_padding(self, x: float, y: float) -> Bounds:
        return Bounds(self.left - x, self.right + x, self.bottom - y, self.top + y)

    def compute_union(self, other: Bounds) -> Bounds:
        reducers = (min, max, min, max)
        return Bounds(*(reduce(pair) for reduce, *pair in zip(reducers, self, other, strict=True)))

    @property
    def corners(self) -> Floats:
        left, right, bottom, top = self
        return np.array([(left, bottom), (right, bottom), (right, top), (left, top)])


@dataclass(frozen=True)
class InputSlice:
    """Two data columns as axes, with the other columns at `fixed_values`."""

    axes: tuple[int, ...]  # Length 1 for single-column data.
    fixed_values: tuple[float, ...]
    extent: Bounds  # The region that contains the data.
    # For one-hot axes: (the column set to 1 minus their sum, the axes in the same one-hot group).
    complements: tuple[tuple[int, tuple[int, ...]], ...] = ()

    @property
    def fixed_columns(self) -> list[int]:
        return [column for column in range(len(self.fixed_values)) if column not in self.axes]

    def get_axis_names(self, data: Dataset) -> list[str]:
        return [data.input_names[axis] for axis in self.axes]

    def to_rows(self, points: Floats) -> Floats:
        """Convert (x, y) `points` to data rows."""
        if self.axes == (0, 1) and len(self.fixed_values) == 2:
            return points
        rows = np.tile(np.array(self.fixed_values), (len(points), 1))
        rows[:, self.axes] = points[:, : len(self.axes)]
        for column, axes in self.complements:
            rows[:, column] = 1 - rows[:, axes].sum(axis=1)
        return rows

    def to_points(self, rows: Floats) -> Floats:
        points = np.zeros((len(rows), 2), order="F")  # Column-major is faster for two columns.
        for index, axis in enumerate(self.axes):
            points[:, index] = rows[:, axis]
        return points


class ColumnStatistics(NamedTuple):
    """Statistics of the non-missing values; all 0 for a column that has none."""

    low: Floats
    high: Floats
    mean: Floats


_statistics_cache: WeakKeyDictionary[Dataset, ColumnStatistics] = WeakKeyDictionary()


def get_column_statistics(data: Dataset) -> ColumnStatistics:
    """Return the statistics of `data`, cached for its lifetime so that undo does not recompute them."""
    if data not in _statistics_cache:
        _statistics_cache[data] = _compute_statistics(data.inputs)
    return _statistics_cache[data]


def _compute_statistics(x: Floats) -> ColumnStatistics:
    if x.shape[1] <= _MAX_NARROW_COLUMNS:  # Reducing a few columns is much faster in column-major order.
        x = np.asfortranarray(x)
    if len(x) and not np.isnan(low := x.min(axis=0)).any():
        return ColumnStatistics(low.astype(float), x.max(axis=0).astype(float), x.sum(axis=0) / len(x))
    is_present = ~np.isnan(x)
    counts = is_present.sum(axis=0)
    return ColumnStatistics(
        np.where(counts, x.min(axis=0, where=is_present, initial=np.inf), 0),
        np.where(counts, x.max(axis=0, where=is_present, initial=-np.inf), 0),
        x.sum(axis=0, where=is_present) / np.maximum(counts, 1),
    )


@lru_cache(maxsize=2)
def find_one_hot_groups(data: Dataset) -> dict[int, tuple[str, range]]:
    """Map each one-hot column to its categorical column's name and the index range of its group."""
    groups: dict[int, tuple[str, range]] = {}
    start = 0
    for column in data.provenance.columns if data.provenance else ():
        group = range(start, start := start + len(column.input_names))
        if column.categories and start <= data.inputs.shape[1]:
            groups |= dict.fromkeys(group, (column.name, group))
    return groups


@lru_cache(maxsize=2)
def rank_columns(data: Dataset) -> list[int]:
    """Return the column indices ordered as numeric, one-hot, then constant."""
    low, high, _mean = get_column_statistics(data)
    is_category = np.zeros(len(low), bool)
    is_category[list(find_one_hot_groups(data))] = True
    return list(np.lexsort((is_category, low == high)).tolist())


@lru_cache(maxsize=2)
def build_slice(data: Dataset, axes: tuple[int, ...] = (), overrides: tuple[tuple[int, float], ...] = ()) -> InputSlice:
    column_count = data.inputs.shape[1]
    if column_count <= 2 or len(set(axes)) != 2 or max(axes) >= column_count:
        axes = tuple(range(column_count)) if column_count <= 2 else tuple(rank_columns(data)[:2])
    fixed_values = np.zeros(column_count) if data.is_truth_table else get_column_statistics(data).mean.copy()
    for column, value in overrides:
        fixed_values[column : column + 1] = value > 0.5 if data.is_truth_table else value
    complements = []
    for _name, group in dict.fromkeys(find_one_hot_groups(data).values()):
        if off_axis := [column for column in group if column not in axes]:
            frequencies = get_column_statistics(data).mean
            chosen = max(off_axis, key=lambda column: (fixed_values[column], frequencies[column]))
            fixed_values[off_axis] = np.equal(off_axis, chosen)
            if len(off_axis) < len(group):
                complements.append((chosen, tuple(axis for axis in axes if axis in group)))
    fixed_values[list(axes)] = 0
    return InputSlice(axes, tuple(fixed_values.tolist()), _compute_extent(data, axes), tuple(complements))


def _compute_extent(data: Dataset, axes: tuple[int, ...]) -> Bounds:
    if data.is_truth_table:
        return Bounds(-0.5, 1.5, -0.5, 1.5)
    if not len(data):
        return Bounds(*(data.bounds if isinstance(data, Drawing) else Drawing.bounds))
    low, high, _mean = get_column_statistics(data)
    ranges = [
        one_hot if axis in find_one_hot_groups(data) else (float(low[axis]), float(high[axis]))
        for axis, one_hot in zip(axes, _ONE_HOT_RANGES, strict=False)
    ]
    if len(axes) == 1:  # The other axis is the output.
        y_range = (float(data.targets.min()), float(data.targets.max())) if data.is_regression else (-0.2, 1.2)
        return Bounds(*add_margin(*ranges[0]), *add_margin(*y_range))
    if isinstance(data, Drawing):
        return Bounds(*data.bounds).compute_union(Bounds(*ranges[0], *ranges[1]))
    if data.source and len(low) == 2:  # Built-in data sets use equal scales on both axes.
        limit = max(6.0, float(np.ceil(abs(np.array(ranges)).max() + 0.2)))
        return Bounds(-limit, limit, -limit, limit)
    return Bounds(*add_margin(*ranges[0]), *add_margin(*ranges[1]))


def add_margin(low: float, high: float) -> tuple[float, float]:
    margin = 0.1 * (high - low) or max(1.0, 0.1 * abs(high))
    return low - margin, high + margin


def project_dataset(data: Dataset, input_slice: InputSlice, output: int = 0) -> Floats:
    """Return each row's (x, y), with NaN for missing values and truth table rows outside `input_slice`."""
    points = input_slice.to_points(data.inputs)
    if len(input_slice.axes) == 1:  # The y axis is the target.
        points[:, 1] = 1 if len(data.classes) > 2 else data.targets[:, min(output, data.targets.shape[1] - 1)]
    if data.is_truth_table:
        points[(data.inputs != input_slice.fixed_values)[:, input_slice.fixed_columns].any(axis=1)] = np.nan
    return points


def round_to_step(value: float, step: float) -> float:
    """Round `value` to the largest power of ten that is at most `step`."""
    return round(float(value), -math.floor(math.log10(step))) + 0.0 if 0 < step < math.inf else float(value)
