"""A plane through input space on which a table's rows keep the predictions that the network gives them."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints, sample_rows
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.data.scaling import compute_mean_and_scale
from perceptron_lab.data.split import MIN_SPLIT_ROWS
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.score import compute_r2
from perceptron_lab.experiment.success import is_successful
from perceptron_lab.insight.geometry.input_slice import Bounds, InputSlice, add_margin, build_slice
from perceptron_lab.training.classification import classify_outputs

AXIS_NAMES = ("p₁", "p₂")
_MAX_FITTED_CELLS, _MAX_GRADIENT_WORK, _MAX_AGREEMENT_WORK = 100_000, 300_000_000, 10_000_000
_GRADIENT_STEPS = 0.01, 0.5  # In standard deviations. The long one crosses the boundary of a saturated or step unit.
_RIDGE, _COMPONENT_WEIGHT = 0.02, 0.01
_GOOD_AGREEMENT, _MIN_GAIN, _MIN_EPOCHS = 0.98, 0.01, 3


@dataclass(frozen=True, eq=False)
class Projection(InputSlice):
    """A plane through the mean row, `fixed_values`. No axis is a data column, so `axes` is empty."""

    weights: Floats = field(kw_only=True)  # (columns, 2): from a centered row to its point.
    loadings: Floats = field(kw_only=True)  # (2, columns): from a point to the centered row that it stands for.
    correlations: Floats = field(kw_only=True)  # (2, columns): of each axis with each column.

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def fixed_columns(self) -> list[int]:
        return []

    def get_axis_names(self, data: Dataset) -> list[str]:
        return list(AXIS_NAMES)

    def to_rows(self, points: Floats) -> Floats:
        return np.asarray(points @ self.loadings + self.fixed_values)

    def to_points(self, rows: Floats) -> Floats:
        return _project_rows(rows, np.array(self.fixed_values), self.weights)


class Agreement(NamedTuple):
    """The fraction of rows whose predicted class is the plane's at their point; for regression, the R² of the two."""

    fraction: float
    row_count: int  # Fewer than the data has if the rows were sampled.


class _Sample(NamedTuple):
    rows: Ints
    x: Floats  # Standardized, with missing values at 0.
    mean: Floats
    scale: Floats
    components: Floats  # (2, columns): the first principal components, scaled to give unit variance.
    coefficients: Floats  # (outputs, columns), of a ridge regression on the targets.


def can_project(data: Dataset) -> bool:
    is_table = not (data.is_truth_table or isinstance(data, ImageDataset))
    return is_table and len(data.input_names) > 2 and len(data) >= MIN_SPLIT_ROWS


def select_plane(
    experiment: Experiment, axes: tuple[int, ...] = (), fixed_inputs: tuple[tuple[int, float], ...] = ()
) -> InputSlice:
    """Return the slice that `axes` or `fixed_inputs` ask for, or else a projection if the data has one."""
    if axes or fixed_inputs or not can_project(experiment.data):
        return build_slice(experiment.data, axes, fixed_inputs)
    return fit_projection(experiment, project_data(experiment.data))


@lru_cache(maxsize=2)
def project_data(data: Dataset) -> Projection:
    """Return the projection that suits a linear model of `data`. Most networks learn nearly the same directions."""
    return _build_projection(data, _sample_data(data).coefficients)


def fit_projection(experiment: Experiment, current: Projection) -> Projection:
    """Return a projection along the network's input gradients, oriented like `current`.

    Return `current` itself if it agrees about as well, or if the network has not learned anything yet.
    """
    if not (experiment.progress.epoch >= _MIN_EPOCHS or is_successful(experiment, experiment.score)):
        return current
    before = measure_agreement(experiment, current)
    if before is None or before.fraction >= _GOOD_AGREEMENT:
        return current
    best, min_fraction = current, before.fraction + _MIN_GAIN
    for step in _GRADIENT_STEPS:
        fitted = _build_projection(experiment.data, _compute_gradients(experiment, step), current)
        if (agreement := measure_agreement(experiment, fitted)) and agreement.fraction > min_fraction:
            best, min_fraction = fitted, agreement.fraction
    return best


def measure_agreement(experiment: Experiment, plane: InputSlice) -> Agreement | None:
    """Compare the network's predictions for the rows with those at their points. None if that is undefined."""
    data, network = experiment.data, experiment.network
    if not experiment.fits_data:
        return None
    x = data.inputs[sample_rows(len(data), min(max(_MAX_AGREEMENT_WORK // len(network.parameters), 20), 5000))]
    with np.errstate(all="ignore"):
        y, plane_y = experiment.predict(x), experiment.predict(plane.to_rows(plane.to_points(x)))
    if data.is_regression:
        r2 = compute_r2(plane_y, y)
        return None if r2 is None else Agreement(max(r2, 0), len(x))
    labels, plane_labels = (classify_outputs(network, values, experiment.is_multiclass) for values in (y, plane_y))
    return Agreement(float((labels == plane_labels).all(axis=1).mean()), len(x))


def _project_rows(rows: Floats, mean: Floats, weights: Floats) -> Floats:
    with np.errstate(all="ignore"):
        points = rows @ weights - mean @ weights
        has_missing = np.isnan(points[:, 0])
        points[has_missing] = np.nan_to_num(rows[has_missing] - mean) @ weights
    return np.asfortranarray(points)


@lru_cache(maxsize=2)
def _sample_data(data: Dataset) -> _Sample:
    rows = np.flatnonzero(~data.is_test)
    rows = rows[sample_rows(len(rows), min(max(_MAX_FITTED_CELLS // len(data.input_names), 64), 2000))]
    x, is_sampled = data.inputs[rows], np.ones(len(rows), bool)
    mean, scale = (data.scaling.mean, data.scaling.scale) if data.scaling else compute_mean_and_scale(x, is_sampled)
    x = np.nan_to_num((x - mean) / scale)
    if data.is_regression:
        targets = data.targets[rows] / compute_mean_and_scale(data.targets[rows], is_sampled)[1]
    else:
        targets = np.asarray(data.labels[rows, :1] == np.arange(len(data.classes)), float)
    u, s, vt = np.linalg.svd(x / np.sqrt(len(x)), full_matrices=False)
    coefficients = (targets - targets.mean(axis=0)).T @ (u * s / (s * s + _RIDGE)) @ vt
    return _Sample(rows, x, mean, scale, vt[:2] / s[:2, None].clip(1e-3), coefficients)


def _compute_gradients(experiment: Experiment, step: float) -> Floats:
    """Return finite differences of each output at some rows by each standardized column: (rows · outputs, columns)."""
    sample = _sample_data(experiment.data)
    column_count, output_count = len(sample.mean), len(experiment.network.outputs)
    row_count = _MAX_GRADIENT_WORK // (column_count * len(experiment.network.parameters))
    x = sample.x[sample_rows(len(sample.x), max(2, min(row_count, 300, 2000 // output_count)))]
    steps = np.vstack([np.eye(column_count), -np.eye(column_count)]) * step
    with np.errstate(all="ignore"):
        y = np.array([experiment.predict(sample.mean + sample.scale * (row + steps)) for row in x])
        differences = (y[:, :column_count] - y[:, column_count:]).transpose(0, 2, 1).reshape(-1, column_count)
    return np.where(np.isfinite(differences), differences, 0)


def _build_projection(data: Dataset, gradients: Floats, reference: Projection | None = None) -> Projection:
    """Return the plane along which the linear functions `gradients` vary most over the rows."""
    sample = _sample_data(data)
    x = sample.x
    gradients = gradients / (abs(gradients).max() or 1)
    # A linear model of two classes has one direction. The principal components then supply the other.
    magnitude = np.linalg.norm(gradients @ x.T) / np.sqrt(len(x)) or 1
    gradients = np.vstack([gradients, _COMPONENT_WEIGHT * magnitude * sample.components])
    u, s, _vt = np.linalg.svd(gradients @ np.linalg.qr(x / np.sqrt(len(x)), mode="r").T, full_matrices=False)
    weights = gradients.T @ u[:, :2] / np.where(s[:2] > 1e-9 * s[0], s[:2], np.inf)  # Uncorrelated, with variance 1.
    if reference:  # Rotate the rows as close as possible to their previous points.
        left, _s, right = np.linalg.svd((x @ weights).T @ reference.to_points(data.inputs[sample.rows]))
        weights = weights @ left @ right
    else:  # The sign of a singular vector is arbitrary: put the higher classes on the right and at the top.
        weights = weights * np.where(data.targets[sample.rows, 0] @ x @ weights < 0, -1, 1)
    loadings = np.linalg.lstsq(x @ weights, x)[0]
    weights = weights / sample.scale[:, None]
    points = _project_rows(data.inputs, sample.mean, weights)
    limits = (
        add_margin(float(values.min()), float(values.max())) for values in np.nan_to_num(points).clip(-1e9, 1e9).T
    )
    return Projection(
        (),
        tuple(sample.mean.tolist()),
        Bounds(*next(limits), *next(limits)),
        weights=weights,
        loadings=loadings * sample.scale,
        correlations=loadings / x.std(axis=0).clip(1e-9),
    )
