from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.layer import Parameter


@dataclass(frozen=True)
class Highlight:
    """The units and links that the diagram highlights for one step of a forward or backward pass."""

    units: frozenset[int] = frozenset()
    links: frozenset[Parameter] = frozenset()
    direction: int = 0  # 1 for a forward signal, −1 for a backward gradient.
    notes: Mapping[int | Parameter, str] = field(default_factory=dict)  # Labels by unit id or link.
    dropped_units: frozenset[int] = frozenset()  # Removed by dropout for the step's row.


@dataclass(frozen=True)
class Selection:
    """The selection shared by all views. Units and a row can be selected together."""

    units: tuple[int, ...] = ()
    link: Parameter | None = None
    row: int | None = None  # An index into the dataset.
    point: tuple[float, ...] | None = None  # A point in input space that is not a row.
    marked_rows: frozenset[int] = frozenset()  # Rows highlighted as a group, such as one kind of error.
    highlight: Highlight | None = None  # Updated by its owner; views skip deleted ids.

    def restrict_to(self, experiment: Experiment) -> Selection:
        """Return this selection without the items that `experiment` no longer has."""
        network, data = experiment.network, experiment.data
        return Selection(
            tuple(unit_id for unit_id in self.units if unit_id in network.locations),
            self.link if self.link and network.find_parameter(self.link) else None,
            self.row if self.row is not None and self.row < len(data) else None,
            self.point if self.point and len(self.point) == data.inputs.shape[1] else None,
            self.marked_rows if max(self.marked_rows, default=-1) < len(data) else frozenset(),
            self.highlight,
        )

    def encode_inputs(self, experiment: Experiment) -> Floats | None:
        """Return the network's inputs for the selected row or point, if there is one."""
        if self.row is not None:
            return np.asarray(experiment.encode_rows([self.row])[0])
        return None if self.point is None else experiment.encode_inputs(np.array([self.point], float))[0]

    def get_active_unit(self, experiment: Experiment) -> int | None:
        """Return the selected link's target, else the last selected unit, else the first output of `experiment`."""
        if self.link:
            return self.link.target
        if self.units:
            return self.units[-1]
        outputs = experiment.network.outputs
        return outputs[0].id if outputs else None
