import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import Feature, apply_features
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.boundaries import find_contours
from perceptron_lab.insight.geometry.input_slice import Bounds, InputSlice
from perceptron_lab.network.activations import ACTIVATIONS, SIN, SOFTMAX, TANH
from perceptron_lab.training.classification import get_negative_target

_CURVE_RESOLUTION = 64


class Line(NamedTuple):
    """a·x + b·y + c = 0 on the plane. The neuron fires where the left side is above 0."""

    a: float
    b: float
    c: float

    def clip_to_bounds(self, bounds: Bounds) -> Floats | None:
        """Return the two intersections with the edge of `bounds`, or None."""
        corners = [(x, y, self.a * x + self.b * y + self.c) for x, y in bounds.corners.tolist()]
        if not all(math.isfinite(value) for _x, _y, value in corners):
            return None
        endpoints = []
        for (x, y, value), (next_x, next_y, next_value) in pairwise([corners[-1], *corners]):
            if (value > 0) != (next_value > 0):
                fraction = value / (value - next_value)
                endpoints.append((x + (next_x - x) * fraction, y + (next_y - y) * fraction))
        return np.array(endpoints) if len(endpoints) == 2 else None

    def compute_positive_region(self, bounds: Bounds) -> Floats:
        """Return the polygon of `bounds` where a·x + b·y + c > 0."""
        corners = [(x, y) for x, y in bounds.corners.tolist() if self.a * x + self.b * y + self.c > 0]
        endpoints = self.clip_to_bounds(bounds)
        points = np.array([*corners, *([] if endpoints is None else endpoints)]).reshape(-1, 2)
        if not len(points):
            return points
        x, y = (points - points.mean(axis=0)).T
        return np.asarray(points[np.argsort(np.arctan2(y, x))])


def find_line_units(experiment: Experiment) -> list[int]:
    network = experiment.network
    is_regression_output = len(network.layers) == 1 and experiment.data.is_regression
    is_curve = experiment.data.is_regression and experiment.data.inputs.shape[1] == 1
    return [
        unit.id
        for unit in network.layers[0].units
        if not (unit.muted or unit.activation == SOFTMAX.name or is_regression_output or is_curve)
    ]


def get_decision_level(experiment: Experiment, unit_id: int) -> float:
    """Return the pre-activation on the decision line. For an output, it gives the midpoint of the two targets."""
    unit = experiment.network.get_unit(unit_id)
    if unit not in experiment.network.outputs:
        return 0.0
    midpoint = (get_negative_target(unit) + 1) / 2
    if inverse := {TANH.name: math.atanh, SIN.name: math.asin}.get(unit.activation):
        return inverse(midpoint)
    return midpoint if ACTIVATIONS[unit.activation].bounds is None else 0.0


def compute_line(experiment: Experiment, input_slice: InputSlice, unit_id: int) -> Line | None:
    """Return the line of the first-layer `unit_id`, or None if it uses a nonlinear feature such as x₁²."""
    values = experiment.network.layers[0].values[:, experiment.network.locations[unit_id][1]]
    weights = values[:-1]
    if weights[_find_nonlinear_features(experiment.features)].any():
        return None
    origin, slopes = linearize_inputs(experiment, input_slice)
    with np.errstate(all="ignore"):
        offset = weights @ origin + values[-1] - get_decision_level(experiment, unit_id)
        a, b = (slopes @ weights).tolist()
    return Line(a, b, float(offset))


@lru_cache(maxsize=2)
def _find_nonlinear_features(features: tuple[Feature, ...]) -> list[int]:
    return [i for i, feature in enumerate(features) if feature.kind != "column"]


def linearize_inputs(experiment: Experiment, input_slice: InputSlice) -> tuple[Floats, Floats]:
    """Return the network inputs at the origin of `input_slice`, and their Jacobian by its axes."""
    return _linearize_inputs(experiment.data, experiment.features, input_slice)


@lru_cache(maxsize=2)
def _linearize_inputs(data: Dataset, features: tuple[Feature, ...], input_slice: InputSlice) -> tuple[Floats, Floats]:
    # Steps on the data's scale preserve precision, and powers of two divide exactly.
    steps = np.ldexp(0.5, np.frexp(abs(input_slice.extent.corners).max(axis=0))[1])
    inputs = apply_features(features, data.scale_inputs(input_slice.to_rows(np.vstack([np.zeros(2), np.diag(steps)]))))
    with np.errstate(all="ignore"):
        return inputs[0], (inputs[1:] - inputs[0]) / steps[:, None]


def compute_decision_paths(
    experiment: Experiment, input_slice: InputSlice, bounds: Bounds, unit_id: int
) -> list[Floats]:
    """Return the decision line or curves of `unit_id` within `bounds`, as (x, y) polylines."""
    line = compute_line(experiment, input_slice, unit_id)
    if line is not None:
        endpoints = line.clip_to_bounds(bounds)
        return [] if endpoints is None else [endpoints]
    values = experiment.network.layers[0].values[:, experiment.network.locations[unit_id][1]]
    padded = bounds.add_padding(bounds.width / _CURVE_RESOLUTION, bounds.height / _CURVE_RESOLUTION)
    with np.errstate(all="ignore"):
        rows = input_slice.to_rows(padded.build_grid(_CURVE_RESOLUTION, _CURVE_RESOLUTION))
        pre_activations = experiment.encode_inputs(rows) @ values[:-1] + values[-1]
    scale = np.array([padded.width, -padded.height]) / _CURVE_RESOLUTION
    curves = find_contours(pre_activations.reshape(_CURVE_RESOLUTION, -1), get_decision_level(experiment, unit_id))
    return [np.array([padded.left, padded.top]) + (curve + 0.5) * scale for curve in curves]
