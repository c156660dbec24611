"""The timeline of one update on one row. Time is in phases: phase `k` runs from `k` to `k + 1`."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.single_step import get_next_rows
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _

TRAVEL_FRACTION = 0.7  # The part of a phase that values spend on the links.
_ACTIVATION_FRACTION = 0.875


class Phase(NamedTuple):
    kind: Literal["inputs", "forward", "loss", "backward", "gradient", "update"]
    layer: int = 0  # The layer whose values a "forward" or "backward" phase computes; 0 is the inputs.


class Playback:
    """The update that `row` alone would cause, by default the next row of training. May raise LabError."""

    def __init__(self, experiment: Experiment, row: int | None = None) -> None:
        if row is None:
            row = next(iter(get_next_rows(experiment, 1)), 0)
        if not 0 <= row < len(experiment.data):
            raise LabError(_("The data has no row {row}.").format(row=row + 1))
        self.experiment, self.network, self.row = experiment, experiment.network, row
        self.trace = Trace(experiment, [row])
        self.last_layer = len(self.network.layers)
        self.trained_layers = range(
            1 if self.trace.optimizer.trains_hidden_layers else self.last_layer, self.last_layer + 1
        )
        self.phases = [
            Phase("inputs"),
            *(Phase("forward", layer) for layer in range(1, self.last_layer + 1)),
            Phase("loss"),
            *(Phase("backward", layer) for layer in reversed(self.trained_layers)),
            Phase("gradient"),
            Phase("update"),
        ]
        self._phase_indices = {phase: index for index, phase in enumerate(self.phases)}
        self.duration = len(self.phases)
        self.phase_seconds = min(1.5, max(0.25, 14 / self.duration))

    def locate_time(self, time: float) -> tuple[int, float]:
        """Return the phase index and its progress from 0 to 1. An integer `time` is the end of a phase."""
        index = min(max(math.ceil(time) - 1, 0), self.duration - 1)
        return index, time - index

    def get_reveal_time(self, address: Address) -> float:
        """Return the time from which the value at `address` is known, or infinity if it is never computed."""
        kind, subject, _row = address
        unit_id = subject.target if isinstance(subject, Parameter) else subject
        layer = 0 if unit_id is None else self.network.locations[unit_id][0]
        if kind in ("weight", "target") or (kind, layer) == ("output", 0):
            return 0
        if kind in ("gradient", "update") and layer not in self.trained_layers:
            return math.inf
        phase, fraction = {
            "sum": (Phase("forward", layer), TRAVEL_FRACTION),
            "output": (Phase("forward", layer), _ACTIVATION_FRACTION),
            "loss": (Phase("loss"), TRAVEL_FRACTION),
            "delta": (Phase("backward", layer), TRAVEL_FRACTION),
            "gradient": (Phase("gradient"), TRAVEL_FRACTION),
            "update": (Phase("update"), 0.125),
            "loss_after": (Phase("update"), _ACTIVATION_FRACTION),
        }[kind]
        return round(self._phase_indices.get(phase, math.inf) + fraction, 9)

    def get_value(self, address: Address) -> float:
        """Return the traced value at `address`, whose kind may also be "weight" or "target"."""
        match address:
            case ("weight", Parameter() as parameter, _):
                return self.network.get_value(parameter)
            case ("target", int() as unit_id, _):
                return self.trace.get_target(unit_id, None)
        return self.trace.value(address)

    def is_disabled(self, unit_id: int) -> bool:
        """Return whether `unit_id` is muted, or removed by dropout for this update."""
        return self.network.get_unit(unit_id).muted or not self.trace.get_mask(unit_id, None)

    @cached_property
    def unit_values(self) -> dict[str, Floats]:
        """The values of each address kind, indexed like `network.units`."""
        buffers = self.trace.buffers
        return {"sum": buffers.pre_activations[:, 0], "output": buffers.outputs[:, 0], "delta": buffers.deltas[:, 0]}

    @cached_property
    def unit_levels(self) -> dict[str, Floats]:
        """`unit_values` mapped to −1…1. All layers share the scale of δ, so that a vanishing gradient fades."""
        values = self.unit_values
        return {
            kind: normalize_values(v) if kind == "delta" else np.tanh(np.nan_to_num(v)) for kind, v in values.items()
        }

    @cached_property
    def parameter_changes(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.trace.update_values["update"] - self.network.parameters

    def compute_link_values(self, phase: Phase, sources: Ints, targets: Ints, offsets: Ints) -> Floats:
        """Return what each link carries in `phase`: w·z, w·δ, ∂L/∂w or Δw, and 0 if it takes no part.

        `sources` and `targets` index `network.units`, and `offsets` indexes `network.parameters`.
        """
        if phase.kind == "update":
            return self.parameter_changes[offsets]
        starts = self.network.layer_offsets
        if phase.kind == "gradient":
            return np.where(targets >= starts[self.trained_layers.start], self.trace.gradient[offsets], 0.0)
        if phase.kind not in ("forward", "backward"):
            return np.zeros(len(offsets))
        kind, senders, receivers = (
            ("output", sources, targets) if phase.kind == "forward" else ("delta", targets, sources)
        )
        is_active = (starts[phase.layer] <= receivers) & (receivers < starts[phase.layer + 1])
        with np.errstate(all="ignore"):
            return np.where(is_active, self.network.parameters[offsets] * self.unit_values[kind][senders], 0.0)

    def format_title(self, index: int) -> str:
        kind, layer = self.phases[index]
        if layer == self.last_layer:
            return _("Forward pass: output layer") if kind == "forward" else _("Backward pass: δ of the output layer")
        return {
            "inputs": _("Inputs of row {row}"),
            "forward": _("Forward pass: layer {layer}"),
            "loss": _("Loss"),
            "backward": _("Backward pass: δ of layer {layer}"),
            "gradient": _("Gradients: ∇ = ∂L/∂w"),
            "update": _("Update: new weights (▲ up, ▼ down)"),
        }[kind].format(row=self.row + 1, layer=layer)


def normalize_values(values: Floats) -> Floats:
    """Map `values` to −1…1 with a signed square root, which keeps small magnitudes visible."""
    values = np.nan_to_num(values)
    return np.sign(values) * np.sqrt(abs(values) / (abs(values).max(initial=0.0) or 1.0))
