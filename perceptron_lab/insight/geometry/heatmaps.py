"""Heatmaps of network and unit outputs over an input slice, from −1 (orange) to 1 (blue)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.folding import fold_network
from perceptron_lab.insight.geometry.input_slice import Bounds, InputSlice
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.training.classification import classify_outputs, get_negative_targets

_BLOCK_CELLS = 100_000  # Small enough for a block to stay in the CPU cache.


class Heatmap(NamedTuple):
    """Arrays of shape (height, width), top row first."""

    levels: Floats  # For multiclass outputs: the confidence of the predicted class, from 0 to 1.
    classes: Ints | None  # None for regression.


def get_values_key(experiment: Experiment) -> object:
    """Return a cache key for unit names and values, which ignores history and settings."""
    return experiment.network, experiment.data, experiment.features


def get_heatmap_key(experiment: Experiment) -> object:
    """Return a cache key for heatmaps, which ignores the rows of classification data."""
    data = experiment.data
    kind = data if data.is_regression else (data.scaling, data.is_truth_table, experiment.is_multiclass)
    return experiment.network, experiment.features, kind


def get_output_index(experiment: Experiment, unit_id: int | None) -> int:
    """Return the index of `unit_id` among independent outputs, or 0 if it is not one."""
    layer_index, index = experiment.network.locations[unit_id] if unit_id is not None else (0, 0)
    return index if layer_index == len(experiment.network.layers) and not experiment.is_multiclass else 0


def predict_points(experiment: Experiment, input_slice: InputSlice, points: Floats) -> Floats:
    """Return the outputs at `points`, in unscaled target units for regression."""
    if folded := fold_network(experiment, input_slice):
        return experiment.decode_outputs(folded.compute_outputs(points))
    blocks = np.array_split(points, 1 + len(points) * len(input_slice.fixed_values) // _BLOCK_CELLS)
    return np.concatenate([experiment.predict(input_slice.to_rows(block)) for block in blocks])


def predict_classes(experiment: Experiment, y: Floats, output: int = 0) -> Ints:
    """Return the class of each row of `y`. `output` selects among independent binary outputs."""
    labels = classify_outputs(experiment.network, y, experiment.is_multiclass)
    return labels[:, 0 if experiment.is_multiclass else output]


def compute_heatmap(
    experiment: Experiment, input_slice: InputSlice, bounds: Bounds, size: tuple[int, int], output: int = 0
) -> Heatmap:
    width, height = size
    y = predict_points(experiment, input_slice, bounds.build_grid(width, height))
    if experiment.is_multiclass:
        low = get_negative_targets(experiment.network)[0]
        chance = 1 / y.shape[1]
        levels = ((np.maximum.reduce(list(y.T)) - low) / (1 - low) - chance) / (1 - chance)
    else:
        levels = normalize_values(y[:, output], *get_output_range(experiment, output))
    classes = None if experiment.data.is_regression else predict_classes(experiment, y, output).reshape(height, width)
    return Heatmap(levels.reshape(height, width), classes)


def get_output_range(experiment: Experiment, output: int = 0) -> tuple[float, float]:
    """Return the values of `output` that map to the levels −1 and 1."""
    data = experiment.data
    if not data.is_regression:
        return float(get_negative_targets(experiment.network)[output]), 1.0
    if not len(data) or output >= data.targets.shape[1]:
        return -1.0, 1.0
    low, high = float(data.targets[:, output].min()), float(data.targets[:, output].max())
    if low == high:  # Constant targets have no range.
        outputs = experiment.network.outputs[output : output + 1]
        bounds = ACTIVATIONS[outputs[0].activation].bounds if outputs and not data.scaling else None
        limit = max(1.0, 2 * abs(high))
        return bounds or (-limit, limit)
    if low < 0 < high:  # A symmetric range maps zero to white.
        return -max(-low, high), max(-low, high)
    return low, high


def get_output_scaling(experiment: Experiment, output: int) -> tuple[float, float]:
    """Return the (offset, scale) that converts `output` to unscaled target units."""
    scaling = experiment.data.scaling
    if scaling and experiment.data.is_regression and experiment.fits_data:
        return float(scaling.target_mean[output]), float(scaling.target_scale[output])
    return 0.0, 1.0


def normalize_values(values: Floats, low: float | Floats, high: float | Floats) -> Floats:
    with np.errstate(all="ignore"):
        return (values - (low + high) / 2) * (2 / (high - low))


def compute_unit_heatmaps(
    experiment: Experiment, input_slice: InputSlice, ids: Sequence[int], resolution: int
) -> Floats:
    """Return a heatmap for each of `ids`, with shape (units, resolution, resolution)."""
    network = experiment.network
    inputs = experiment.encode_inputs(input_slice.to_rows(input_slice.extent.build_grid(resolution, resolution)))
    indices = [network.get_index(unit_id) for unit_id in ids]
    values = np.empty((len(ids), resolution * resolution))
    for rows in network.split_rows(len(inputs)):
        values[:, rows] = network.run_forward(inputs[rows])[1][indices]
    ranges = [_get_unit_range(experiment, index, heatmap) for heatmap, index in zip(values, indices, strict=True)]
    lows, highs = np.reshape(ranges, (-1, 2)).T[..., None]
    return normalize_values(values, lows, highs).reshape(len(ids), resolution, resolution)


def _get_unit_range(experiment: Experiment, index: int, values: Floats) -> tuple[float, float]:
    network = experiment.network
    unit = network.units[index]
    if index >= network.layer_offsets[-2]:
        output = index - network.layer_offsets[-2]
        offset, scale = get_output_scaling(experiment, output)
        low, high = get_output_range(experiment, output)
        return (low - offset) / scale, (high - offset) / scale
    if index < len(network.inputs) and experiment.data.is_truth_table:
        return -0.25, 1.25
    bounds = None if unit.muted else ACTIVATIONS[unit.activation].bounds
    if bounds:
        return bounds
    limit = float(abs(values).max()) or 1.0
    return -limit, limit
