"""Per-layer distributions and gradient sizes, measured on a sample of the training rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from perceptron_lab.arrays import Bools, Floats, Ints
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.diagnostics.inactive_units import find_inactive_units
from perceptron_lab.insight.diagnostics.run_statistics import MAX_SAMPLE_ROWS, sample_training_rows
from perceptron_lab.network.activations import ACTIVATIONS
from perceptron_lab.network.layer import Layer
from perceptron_lab.network.model import Network
from perceptron_lab.training.losses import CROSS_ENTROPY
from perceptron_lab.training.passes import PassResult, run_passes

BIN_COUNT = 25  # Odd, so that the midpoint of the range is the center of a bin.
_MIN_LIMIT, _MAX_LIMIT = 1e-300, 1e300  # Keep the bin width representable.


class Histogram(NamedTuple):
    """The finite values of a distribution, in `BIN_COUNT` equal bins from `low` to `high`."""

    low: float
    high: float
    counts: Ints
    mean: float
    deviation: float
    zero_count: int  # Values that are exactly 0. They are included in `counts`.
    overflow_count: int  # Values omitted as NaN, infinite or beyond `_MAX_LIMIT`.


class LayerStatistics(NamedTuple):
    activations: Histogram  # Over the units that are not muted, and the sampled rows.
    weights: Histogram  # Over the links that exist. Biases are omitted.
    gradient_size: float
    unit_count: int  # Not counting muted units.
    dead_count: int
    saturated_count: int


def can_measure(experiment: Experiment) -> bool:
    return experiment.fits_data and len(experiment.splits.train) > 0


def measure_layers(experiment: Experiment) -> list[LayerStatistics]:
    """Return the statistics of each layer, the outputs last. `can_measure(experiment)` must be true."""
    network, (_loss, buffers, gradient) = experiment.network, _run_sample(experiment)
    is_dead, is_saturated = find_inactive_units(network, buffers.pre_activations, buffers.outputs)
    if experiment.settings.get_effective().loss == CROSS_ENTROPY.name:  # It cancels the outputs' derivative.
        is_saturated[network.layer_offsets[-2] :] = False
    activations, sizes = _bin_activations(network, buffers.outputs), _compute_gradient_sizes(network, gradient)
    return [
        LayerStatistics(
            histogram,
            _bin_weights(layer),
            size,
            int(_get_unmuted_mask(layer).sum()),
            int(is_dead[layout.units].sum()),
            int(is_saturated[layout.units].sum()),
        )
        for layer, layout, histogram, size in zip(
            network.layers, network.layout.layers, activations, sizes, strict=True
        )
    ]


def measure_activations(experiment: Experiment) -> list[Histogram]:
    """Return the `activations` of the hidden layers, which need no backward pass."""
    x = experiment.encode_rows(sample_training_rows(experiment, MAX_SAMPLE_ROWS))
    return _bin_activations(experiment.network, experiment.network.run_forward(x)[1])[:-1]


def measure_gradients(experiment: Experiment) -> list[float]:
    """Return the root mean square of ∂L/∂w over the links into each layer. L is the mean loss, without penalties."""
    return _compute_gradient_sizes(experiment.network, _run_sample(experiment).gradient)


class GradientCurves(NamedTuple):
    epochs: Ints  # Increasing.
    sizes: Floats  # [epoch, layer]


class GradientHistory:
    """Measures the gradient sizes at the checkpoints of a run, once for each checkpoint."""

    def __init__(self) -> None:
        self._cache = WeakKeyDictionary[Experiment, list[float]]()

    def compute_curves(
        self, experiment: Experiment, current_sizes: list[float], check_canceled: Callable[[], None]
    ) -> GradientCurves:
        """Return the sizes at each checkpoint that has the depth of `experiment`, and `current_sizes` at its epoch."""
        sizes_by_epoch = {}
        for checkpoint in experiment.history.checkpoints:
            if len(checkpoint.network.layers) == len(current_sizes) and can_measure(checkpoint):
                if checkpoint not in self._cache:
                    check_canceled()
                    self._cache[checkpoint] = measure_gradients(checkpoint)
                sizes_by_epoch[checkpoint.progress.epoch] = self._cache[checkpoint]
        sizes_by_epoch[experiment.progress.epoch] = current_sizes
        epochs = sorted(sizes_by_epoch)
        return GradientCurves(np.array(epochs), np.array([sizes_by_epoch[epoch] for epoch in epochs]))


def _run_sample(experiment: Experiment) -> PassResult:
    rows, settings = sample_training_rows(experiment, MAX_SAMPLE_ROWS), replace(experiment.settings, sum_rows=False)
    return run_passes(experiment.network, experiment.encode_rows(rows), experiment.targets[rows], settings)


def _compute_gradient_sizes(network: Network, gradient: Floats) -> list[float]:
    pairs = zip(network.layers, network.layout.layers, strict=True)
    return [_compute_rms(layout.get_weights(gradient)[layer.present[:-1]]) for layer, layout in pairs]


def _compute_rms(values: Floats) -> float:
    """Return the root mean square. Scaling first prevents the squares from overflowing or underflowing."""
    scale = float(abs(values).max(initial=0))
    return scale * math.sqrt(np.square(values / scale).mean()) if 0 < scale < math.inf else scale


def _get_unmuted_mask(layer: Layer) -> Bools:
    return np.array([not unit.muted for unit in layer.units], bool)


def _bin_weights(layer: Layer) -> Histogram:
    weights = layer.weights[layer.present[:-1]]
    limit = _compute_limit([weights])
    return _build_histogram(weights, -limit, limit)


def _bin_activations(network: Network, outputs: Floats) -> list[Histogram]:
    """Bin a bounded layer over its bounds. The other layers share a range, so that growth and decay are visible."""
    pairs = zip(network.layers, network.layout.layers, strict=True)
    values = [outputs[layout.units][_get_unmuted_mask(layer)] for layer, layout in pairs]
    bounds = [_get_bounds(layer) for layer in network.layers]
    unbounded = [z for z, layer_bounds in zip(values, bounds, strict=True) if layer_bounds is None]
    limit = _compute_limit(unbounded)
    shared_range = -limit if any((z < 0).any() for z in unbounded) else 0, limit
    return [
        _build_histogram(z, *(layer_bounds or shared_range)) for z, layer_bounds in zip(values, bounds, strict=True)
    ]


def _get_bounds(layer: Layer) -> tuple[float, float] | None:
    bounds = [item for name in layer.activations if (item := ACTIVATIONS[name].bounds)]
    if len(bounds) < len(layer.activations):
        return None
    return min(low for low, _high in bounds), max(high for _low, high in bounds)


def _compute_limit(arrays: Sequence[Floats]) -> float:
    """Return the largest magnitude in `arrays`, rounded up so that it rarely moves during training."""
    largest = max((abs(values).max(initial=0, where=abs(values) <= _MAX_LIMIT) for values in arrays), default=0)
    if not largest:
        return 1.0
    power = 10.0 ** math.floor(math.log10(max(largest, _MIN_LIMIT)))
    return power * (1.5 if 1 < largest / power <= 1.5 else math.ceil(largest / power))


def _build_histogram(values: Floats, low: float, high: float) -> Histogram:
    finite = values[abs(values) <= _MAX_LIMIT]
    bins = ((finite - low) / (high - low) * BIN_COUNT).astype(np.intp).clip(0, BIN_COUNT - 1)
    mean = float((finite / max(1, finite.size)).sum())
    counts = np.bincount(bins, minlength=BIN_COUNT)
    zero_count = int((finite == 0).sum())
    return Histogram(low, high, counts, mean, _compute_rms(finite - mean), zero_count, values.size - finite.size)
