from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from perceptron_lab.arrays import Bools, Floats, make_read_only
from perceptron_lab.network.activations import ACTIVATIONS, KINDS, MUTED

_KIND_INDICES = {activation.name: index for index, activation in enumerate(KINDS)}


@dataclass(frozen=True, slots=True)
class Unit:
    """An input or a neuron. Its id is stable across edits."""

    id: int
    activation: str = "linear"
    name: str = ""  # Empty unless the user has named it.
    muted: bool = False
    gate: str = ""  # The preset gate that supplies the weights of its missing links.
    negative_target: Literal[-1, 0] | None = None  # An output's target for class 0, if not the activation's default.


class Parameter(NamedTuple):
    """Identifies a link's weight by unit ids, or the bias of `target` if `source` is None."""

    source: int | None
    target: int


@dataclass(frozen=True, eq=False)
class Layer:
    """Neurons whose inputs are the units from index `first_source` up to the layer itself.

    The three matrices have a row per source, a last row for the biases, and a column per neuron.
    An absent link has the value 0.
    """

    units: tuple[Unit, ...]
    first_source: int
    values: Floats
    present: Bools
    frozen: Bools

    def __post_init__(self) -> None:
        make_read_only(self.values, self.present, self.frozen)

    @classmethod
    def from_values(cls, units: Sequence[Unit], first_source: int, values: Floats) -> Layer:
        return cls(tuple(units), first_source, values, np.ones(values.shape, bool), np.zeros(values.shape, bool))

    @property
    def weights(self) -> Floats:
        return self.values[:-1]

    @property
    def biases(self) -> Floats:
        return self.values[len(self.values) - 1, :]

    @cached_property
    def kinds(self) -> tuple[int, ...]:
        return tuple(_KIND_INDICES[MUTED.name if unit.muted else unit.activation] for unit in self.units)

    @cached_property
    def activations(self) -> list[str]:
        used = {unit.activation for unit in self.units}
        return [name for name in ACTIVATIONS if name in used]

    @property
    def parameter_count(self) -> int:
        """The number of links and biases."""
        return int(np.count_nonzero(self.present))

    def with_values(self, values: Floats) -> Layer:
        return replace(self, values=values)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Layer) and self.has_same_structure(other) and np.array_equal(self.values, other.values)
        )

    def has_same_structure(self, other: Layer) -> bool:
        return (
            (self.units, self.first_source) == (other.units, other.first_source)
            and (self.present is other.present or np.array_equal(self.present, other.present))
            and (self.frozen is other.frozen or np.array_equal(self.frozen, other.frozen))
        )
