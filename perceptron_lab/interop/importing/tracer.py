"""Rebuild a `Network` from the operations of another library's forward pass.

A tensor is a `Signal`: an element-wise function of weighted sums. The function is stored as its values at `PROBES`,
so an activation is recognized however it is spelled, and a scaler or batch normalization folds into the weights.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perceptron_lab.arrays import Bools, Floats, Ints, as_finite_array
from perceptron_lab.errors import LabError
from perceptron_lab.network.activations import ACTIVATIONS, LINEAR, SOFTMAX
from perceptron_lab.network.layer import Layer, Unit
from perceptron_lab.network.limits import MAX_UNITS, check_size
from perceptron_lab.network.model import Network
from perceptron_lab.translation import _

# The first two probes determine a function's offset and scale; the others tell the activations apart.
_MAGNITUDES = (2.0**20, 2.0**-40, 0.125, 0.5, 1, 2, 5, 11, 2.0**60)
PROBES = np.array([0, *_MAGNITUDES, *(-magnitude for magnitude in _MAGNITUDES)])[:, None]
_CANDIDATES = (LINEAR, *(entry for entry in ACTIVATIONS.values() if entry not in (LINEAR, SOFTMAX)))


class UnsupportedLayerError(LabError):
    def __init__(self, name: str) -> None:
        message = _("“{name}” is not supported. A network can have dense layers with these activations: {choices}.")
        if name == "LogSoftmax":
            message = _(
                "“{name}” is not supported. Remove it (in PyTorch, model[:-1]) or replace it with Softmax. "
                "The predicted classes stay the same, with no need to train again."
            )
        super().__init__(message.format(name=name, choices=", ".join(ACTIVATIONS)))


@dataclass(frozen=True, eq=False)
class Sums:
    """The weighted sums of a dense layer or, if `weights` is a vector, one scaled unit per column."""

    sources: Ints
    weights: Floats
    biases: Floats

    @property
    def is_layer(self) -> bool:
        return self.weights.ndim == 2


class Signal(NamedTuple):
    sums: Sums
    samples: Floats  # (probes, columns)
    operation_name: str = ""  # Cited if `samples` match no activation.

    @classmethod
    def from_sums(cls, sums: Sums) -> Signal:
        return cls(sums, np.broadcast_to(PROBES, (len(PROBES), len(sums.biases))))

    @property
    def width(self) -> int:
        return len(self.sums.biases)

    def apply_function(self, function: Callable[[Floats], Floats], name: str) -> Signal:
        return Signal(self.sums, function(self.samples), name).fold_if_linear()

    def fold_if_linear(self) -> Signal:
        """Move a linear function into the weights, so that an activation can follow it."""
        is_linear, scale, shift = _fit_function(self.samples, PROBES)
        if not is_linear.all():
            return self
        return Signal.from_sums(Sums(self.sums.sources, self.sums.weights * scale, self.sums.biases * scale + shift))

    def select_columns(self, columns: Ints) -> Signal:
        if np.array_equal(columns, np.arange(self.width)):
            return self
        sources = self.sums.sources if self.sums.is_layer else self.sums.sources[columns]
        sums = Sums(sources, self.sums.weights[..., columns], self.sums.biases[columns])
        return Signal(sums, self.samples[:, columns], self.operation_name)


def _fit_function(samples: Floats, expected: Floats) -> tuple[Bools, Floats, Floats]:
    """Return, for each column, whether `samples` = scale · `expected` + shift, then the scale and the shift."""
    with np.errstate(all="ignore"):
        scale = (samples[1] - samples[0]) / (expected[1] - expected[0])
        shift = samples[0] - scale * expected[0]
        tolerance = 1e-6 * abs(scale * expected) + 1e-9 * abs(scale) + 1e-12 * abs(shift)
        return (abs(samples - scale * expected - shift) <= tolerance).all(axis=0), scale, shift


class _TracedUnit(NamedTuple):
    activation: str
    sources: Ints
    weights: Floats
    bias: float


class NetworkTracer:
    def __init__(self, input_count: int) -> None:
        check_size(0, input_count, 0)
        self.inputs = Signal.from_sums(Sums(np.arange(input_count), np.ones(input_count), np.zeros(input_count)))
        self._units = [_TracedUnit(LINEAR.name, np.arange(0), np.zeros(0), 0)] * input_count
        self._unit_indices: dict[tuple[Sums, int, str], int] = {}
        self._depths, self._weight_count = np.zeros(MAX_UNITS, int), 0

    def apply_dense(self, signal: Signal, weights: ArrayLike, biases: ArrayLike, name: str) -> Signal:
        """Return `signal @ weights + biases`."""
        matrix = as_finite_array(weights, name).astype(np.float64)
        if matrix.ndim != 2 or len(matrix) != signal.width or not matrix.size:
            message = _("{name} has the shape {shape}, but the layer before it has {count} units.")
            raise LabError(message.format(name=name, shape=matrix.shape, count=signal.width))
        self._weight_count += matrix.size
        check_size(0, matrix.shape[1], self._weight_count)
        units = self._resolve_units(signal)
        offsets = units.biases @ matrix + as_finite_array(biases, name)
        return Signal.from_sums(Sums(units.sources, units.weights[:, None] * matrix, offsets))

    def apply_activation(self, signal: Signal, name: str) -> Signal:
        if name not in ACTIVATIONS:
            raise UnsupportedLayerError(name)
        if name == LINEAR.name:
            return signal
        is_linear = _fit_function(signal.samples, PROBES)[0].all()
        sums = signal.fold_if_linear().sums if is_linear else self._resolve_units(signal)
        indices = np.array([self._add_unit(sums, column, name) for column in range(signal.width)])
        return Signal.from_sums(Sums(indices, np.ones(signal.width), np.zeros(signal.width)))

    def has_softmax(self, signal: Signal) -> bool:
        return not signal.sums.is_layer and self._units[signal.sums.sources[0]].activation == SOFTMAX.name

    def concatenate_signals(self, signals: Sequence[Signal]) -> Signal:
        check_size(0, sum(signal.width for signal in signals), 0)
        parts = [(sums.sources, sums.weights, sums.biases) for sums in map(self._resolve_units, signals)]
        return Signal.from_sums(Sums(*map(np.concatenate, zip(*parts, strict=True))))

    def _resolve_units(self, signal: Signal) -> Sums:
        """Create the units that compute `signal`, and return it as one scaled unit per column."""
        sums = (signal := signal.fold_if_linear()).sums
        indices, scales, shifts = np.full(signal.width, -1), np.zeros(signal.width), np.zeros(signal.width)
        names = np.full(signal.width, "", object)
        for activation in _CANDIDATES:
            is_match, scale, shift = _fit_function(signal.samples, activation.function(PROBES))
            is_match &= names == ""
            names[is_match], scales[is_match], shifts[is_match] = activation.name, scale[is_match], shift[is_match]
        if (names == "").any():
            raise UnsupportedLayerError(signal.operation_name)
        if not sums.is_layer and (names == LINEAR.name).all():
            return sums
        indices[:] = [self._add_unit(sums, column, name) for column, name in enumerate(names)]
        return Sums(indices, scales, shifts)

    def _add_unit(self, sums: Sums, column: int, activation: str) -> int:
        if (key := (sums, column, activation)) not in self._unit_indices:
            sources = sums.sources if sums.is_layer else sums.sources[[column]]
            depth = 1 + int(self._depths[sources].max())
            check_size(depth, len(self._units) + 1, 0)
            self._unit_indices[key], self._depths[len(self._units)] = len(self._units), depth
            weights = np.atleast_1d(sums.weights[..., column])
            self._units.append(_TracedUnit(activation, sources, weights, sums.biases[column]))
        return self._unit_indices[key]

    def build_network(self, output: Signal, input_names: Sequence[str] = ()) -> Network:
        """Return the network that computes `output`. The pair (1 − p, p) becomes the single output p."""
        sums, input_count = self._resolve_units(output), self.inputs.width
        if len(set(sums.sources)) == 1 and [*sums.weights, *sums.biases] == [-1, 1, 1, 0]:
            sums = Signal.from_sums(sums).select_columns(np.array([1])).sums
        outputs, used = sums.sources.tolist(), self._find_ancestors(sums.sources)
        is_distinct = len(set(outputs) - used - {*range(input_count)}) == len(outputs)
        if not is_distinct or (sums.weights != 1).any() or sums.biases.any():
            used |= set(outputs)
            outputs = [self._add_unit(sums, column, LINEAR.name) for column in range(len(outputs))]
        hidden = sorted(used - {*range(input_count)}, key=lambda index: (self._depths[index], index))
        groups = [list(group) for _depth, group in groupby(hidden, lambda index: self._depths[index])]
        positions = np.zeros(len(self._units), int)
        positions[[*range(input_count), *hidden, *outputs]] = np.arange(input_count + len(hidden) + len(outputs))
        is_named = len(set(input_names)) == len(input_names) == input_count
        inputs = tuple(Unit(index, name=input_names[index] if is_named else "") for index in range(input_count))
        layers: list[Layer] = []
        for group in (*groups, outputs):
            layers.append(self._build_layer(group, positions))
            check_size(len(layers), 0, sum(layer.weights.size for layer in layers))
        return Network(inputs, tuple(layers))

    def _find_ancestors(self, indices: Ints) -> set[int]:
        is_ancestor, is_output = np.zeros((2, len(self._units)), bool)
        is_output[indices] = True
        for index in reversed(range(len(self._units))):
            if is_ancestor[index] or is_output[index]:
                is_ancestor[self._units[index].sources] = True
        return set(np.flatnonzero(is_ancestor).tolist())

    def _build_layer(self, indices: list[int], positions: Ints) -> Layer:
        units, start = [self._units[index] for index in indices], int(positions[indices[0]])
        first_source = int(min(positions[unit.sources].min() for unit in units))
        values = np.zeros((start - first_source + 1, len(units)))
        present = np.zeros(values.shape, bool)
        for column, unit in enumerate(units):
            rows = np.append(positions[unit.sources] - first_source, -1)
            np.add.at(values[:, column], rows, np.append(unit.weights, unit.bias))
            present[rows, column] = True
        neurons = tuple(Unit(start + column, unit.activation) for column, unit in enumerate(units))
        return Layer(neurons, first_source, as_finite_array(values, "weights"), present, np.zeros_like(present))
