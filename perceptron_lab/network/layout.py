"""The memory layout that the passes read: ranges of units, and offsets into the flat parameter vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from perceptron_lab.arrays import Bools, Floats, Ints, round_up
from perceptron_lab.network.activations import KINDS, Activation


@dataclass(frozen=True)
class LayerLayout:
    """The units from `start`, whose inputs are the units first_source..source_stop."""

    start: int
    kinds: tuple[int, ...]  # Each unit's index in `KINDS`.
    first_source: int
    source_stop: int
    offset: int  # Index of its first weight in the parameter vector.
    stride: int  # Distance between consecutive rows of its weight matrix.
    bias_offset: int

    @property
    def units(self) -> slice:
        return slice(self.start, self.start + len(self.kinds))

    @property
    def sources(self) -> slice:
        return slice(self.first_source, self.source_stop)

    @cached_property
    def activations(self) -> dict[Activation, Bools | Literal[True]]:
        """Each activation in use, with a column mask of the units that have it, or True for all."""
        kinds = dict.fromkeys(self.kinds)
        return {KINDS[kind]: len(kinds) == 1 or np.equal(self.kinds, kind)[:, None] for kind in kinds}

    def get_weights(self, parameters: Floats) -> Floats:
        """Return the view of `parameters` that is this layer's matrix W, [source, unit]."""
        row_count = self.source_stop - self.first_source
        rows = parameters[self.offset : self.offset + row_count * self.stride].reshape(row_count, self.stride)
        return rows[:, : len(self.kinds)]

    def get_biases(self, parameters: Floats) -> Floats:
        """Return the view of `parameters` that is this layer's column b, [unit, 1]."""
        return parameters[self.bias_offset : self.bias_offset + len(self.kinds)].reshape(len(self.kinds), 1)


class PackedLayout(NamedTuple):
    input_count: int
    layers: tuple[LayerLayout, ...]
    unit_count: int  # Both counts include padding.
    parameter_count: int

    def get_unit_positions(self) -> Ints:
        """Return each unit's row in a [unit, row] matrix."""
        ranges = (np.arange(layer.units.start, layer.units.stop) for layer in self.layers)
        return np.concatenate([np.arange(self.input_count), *ranges])


def build_layout(
    input_count: int, layers: Sequence[tuple[int, tuple[int, ...]]], lanes: int = 1, unit_alignment: int = 1
) -> PackedLayout:
    """Return the layout of `layers`, each given as (first source, activation kind of each unit).

    For compiled code, rows of weights are padded to `lanes`, and layers start at multiples of `unit_alignment`.
    """
    layouts, positions = [], list(range(input_count))
    stop, offset = input_count, 0
    for first_source, kinds in layers:
        start = round_up(stop, unit_alignment)
        positions += range(start, start + max(1, len(kinds)))
        first_source = positions[first_source] // unit_alignment * unit_alignment
        source_stop = max(stop, first_source)
        stride = 1 if len(kinds) == 1 else round_up(len(kinds), lanes)  # A single unit's weights are contiguous.
        if lanes > 1 and stride and stride % (16 * lanes) == 0:  # Such rows would compete for a few cache sets.
            stride += 2 * lanes
        bias_offset = offset + round_up((source_stop - first_source) * stride, lanes)
        layouts.append(LayerLayout(start, kinds, first_source, source_stop, offset, stride, bias_offset))
        stop, offset = start + len(kinds), bias_offset + round_up(len(kinds), lanes)
    return PackedLayout(input_count, tuple(layouts), stop, offset)
