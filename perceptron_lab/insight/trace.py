"""Every quantity of one update, by address, computed with the training passes and optimizers."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats, Ints
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.tolerance import ExpectedAnswer
from perceptron_lab.network.activations import ACTIVATIONS, MUTED, SOFTMAX, Activation
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.training.dropout import build_masks
from perceptron_lab.training.losses import CROSS_ENTROPY, LOSSES
from perceptron_lab.training.optimizers import add_penalties
from perceptron_lab.training.passes import run_forward, run_passes
from perceptron_lab.translation import _

# Limits on rows × parameters and rows × units that keep a pass interactive.
_MAX_PRODUCTS, _MAX_SIGNALS = 30_000_000, 300_000
_MIN_ROW_LIMIT = 32  # The largest network can still trace a typical batch.


class Address(NamedTuple):
    """Identifies a quantity.

    Of a unit id and a row of the data: "sum", "output", "output_loss", "error" (∂ℓ/∂z), "slope", "delta".
    Of a row: "row_loss". Of the whole batch: "loss", "loss_after".
    Of a Parameter: "gradient", "penalised", "update" (its new value), and the keys of `Optimizer.state`.
    """

    kind: str
    of: int | Parameter | None = None
    row: int | None = None  # None selects the first row.


def get_row_limit(experiment: Experiment) -> int:
    """Return the maximum row count of a trace of `experiment`."""
    network = experiment.network
    if experiment.settings.optimizer_spec.fixed_settings.get("batch_size") == 1:
        return 1
    products, signals = max(1, len(network.parameters)), max(1, len(network.units))
    return max(_MIN_ROW_LIMIT, min(_MAX_PRODUCTS // products, _MAX_SIGNALS // signals))


class Trace:
    """The quantities of one update on `rows`, by default the training rows.

    A row's errors and deltas refer to its own loss ℓ; averaging over rows is applied to the gradient.
    With dropout, a hidden unit's "output" and "slope" include its mask, and "activation" is f(a) without it.
    """

    def __init__(self, experiment: Experiment, rows: Sequence[int] | None = None) -> None:
        self.experiment, self.network = experiment, experiment.network
        self.settings, self.optimizer = experiment.settings.get_effective(), experiment.settings.optimizer_spec
        self.rows = experiment.splits.train.tolist() if rows is None else list(rows)
        self.settings.check_network(self.network)
        if not (self.rows and experiment.fits_data):
            experiment.build_training_data()  # Raises a more specific LabError, if one applies.
            raise LabError(_("Choose at least one row."))
        self._columns = {row: column for column, row in enumerate(self.rows)}
        self.x, self.targets = experiment.encode_training_rows(self.rows), experiment.targets[self.rows]
        self.row_weight = 1.0 if self.settings.sum_rows else 1 / len(self.rows)
        self.loss_factor = LOSSES[self.settings.loss].factor(len(self.network.outputs))
        self.is_cross_entropy = self.settings.loss == CROSS_ENTROPY.name
        self.loss_gives_deltas = self.is_cross_entropy or self.settings.is_perceptron
        settings, progress = self.settings, experiment.progress
        self.learning_rate = settings.compute_learning_rate(progress.epoch)
        self.masks = None  # [unit, row], if dropout applies.
        if settings.has_dropout(self.network):
            self.masks = build_masks(self.network, len(self.rows), settings.dropout, settings.seed, progress.step)
        self.loss, self.buffers, self.gradient = run_passes(self.network, self.x, self.targets, settings, self.masks)

    # Quantities

    def value(self, address: Address) -> float:
        kind, subject, row = address
        if isinstance(subject, Parameter):
            return float((self.gradient if kind == "gradient" else self.update_values[kind])[self.get_offset(subject)])
        if kind in ("loss", "loss_after"):
            return self.loss if kind == "loss" else self._loss_after
        buffers, column = self.buffers, self._get_column(row)
        if subject is None:
            return float(buffers.row_losses[0, column]) * self.loss_factor
        cell = self.network.get_index(subject), column
        if kind == "output_loss":
            residual = float(buffers.outputs[cell]) - self.get_target(subject, row)
            return 0.5 * residual * residual * self.loss_factor
        if kind in ("activation", "slope"):
            activation, a = self.get_activation(subject), buffers.pre_activations[cell]
            with np.errstate(all="ignore"):
                z = activation.function(a) if self.has_mask(subject) else buffers.outputs[cell]
                return float(z if kind == "activation" else self.get_mask(subject, row) * activation.derivative(a, z))
        if kind in ("error", "delta"):
            return float((buffers.output_gradients if kind == "error" else buffers.deltas)[cell]) / self.row_weight
        return float({"sum": buffers.pre_activations, "output": buffers.outputs}[kind][cell])

    def get_expected_answer(self, address: Address) -> ExpectedAnswer:
        """Return the value at `address`, with the value that it replaces."""
        value = self.value(address)
        match address:
            case ("update", Parameter() as parameter, _):
                return ExpectedAnswer(value, self.network.get_value(parameter))
            case (kind, Parameter() as parameter, _) if kind in self.optimizer.state:
                return ExpectedAnswer(value, self.get_optimizer_state(kind, parameter))
            case ("penalised", Parameter() as parameter, _):
                return ExpectedAnswer(value, self.value(Address("gradient", parameter)))
            case ("loss_after", _, _):
                return ExpectedAnswer(value, self.loss)
        return ExpectedAnswer(value)

    def get_target(self, unit_id: int, row: int | None) -> float:
        return float(self.targets[self._get_column(row), self.network.locations[unit_id][1]])

    def has_mask(self, unit_id: int) -> bool:
        """Return whether dropout applies to `unit_id`."""
        return self.masks is not None and 0 < self.network.locations[unit_id][0] < len(self.network.layers)

    def get_mask(self, unit_id: int, row: int | None) -> float:
        """Return dropout's factor on the output of `unit_id`: 0 if dropped, 1 / (1 − p) if kept, 1 without dropout."""
        return 1.0 if self.masks is None else float(self.masks[self.network.get_index(unit_id), self._get_column(row)])

    def get_dropped_units(self, row: int | None) -> frozenset[int]:
        """Return the ids of the units that dropout removes for `row`."""
        indices = [] if self.masks is None else np.flatnonzero(self.masks[:, self._get_column(row)] == 0).tolist()
        return frozenset(self.network.units[index].id for index in indices)

    def get_optimizer_state(self, kind: str, parameter: Parameter) -> float:
        """Return the state variable `kind` of `parameter` before this update."""
        state = self.experiment.progress.optimizer_state
        return (
            0.0 if state is None else float(state[list(self.optimizer.state).index(kind), self.get_offset(parameter)])
        )

    def compute_loss(self, network: Network) -> tuple[float, Floats]:
        """Return the loss and the pre-activations of `network` on the traced rows, with the same masks."""
        loss, buffers = run_forward(network, self.x, self.targets, self.settings.loss, self.row_weight, self.masks)
        return loss, buffers.pre_activations

    def _get_column(self, row: int | None) -> int:
        return 0 if row is None else self._columns[row]

    @cached_property
    def update_values(self) -> dict[str, Floats]:
        return self.compute_update_values(self.gradient)

    def compute_update_values(self, gradient: Floats) -> dict[str, Floats]:
        network, settings, progress = self.network, self.settings, self.experiment.progress
        w, kinds = network.parameters, self.optimizer.state
        trainable_mask = settings.get_trainable_mask(network)
        state = np.zeros((2, len(w))) if progress.optimizer_state is None else progress.optimizer_state
        with np.errstate(all="ignore"):
            if settings.l1 or settings.l2:
                gradient = add_penalties(w, gradient, network.weight_mask, settings.l1, settings.l2)
            gradient = np.where(trainable_mask, gradient, 0.0)
            new_w, *new_state = self.optimizer.update(
                w, gradient, self.learning_rate, progress.step + 1, *state[: len(kinds)], **settings.hyperparameters
            )
        new_w = np.where(trainable_mask, new_w, w)
        return {"penalised": gradient, "update": new_w, **dict(zip(kinds, new_state, strict=True))}

    @cached_property
    def _loss_after(self) -> float:
        return self.compute_loss(self.network.with_parameters(self.update_values["update"]))[0]

    # Topology

    def get_activation(self, unit_id: int) -> Activation:
        unit = self.network.get_unit(unit_id)
        return MUTED if unit.muted else ACTIVATIONS[unit.activation]

    def is_output(self, unit_id: int) -> bool:
        return self.network.locations[unit_id][0] == len(self.network.layers)

    def get_links_from(self, unit_id: int) -> list[Parameter]:
        index, network = self.network.get_index(unit_id), self.network
        return [
            Parameter(unit_id, layer.units[column].id)
            for layer in network.layers
            if 0 <= index - layer.first_source < len(layer.weights)
            for column in np.flatnonzero(layer.present[index - layer.first_source]).tolist()
        ]

    def has_bias(self, unit_id: int) -> bool:
        """Return whether `unit_id` has a bias that is not frozen at 0."""
        bias = Parameter(None, unit_id)
        return self.network.get_value(bias) != 0 or not self.network.is_frozen(bias)

    def get_offset(self, parameter: Parameter) -> int:
        return self.network.get_offset(parameter)

    def get_parameter(self, offset: int) -> Parameter:
        layouts, units = self.network.layout.layers, self.network.units
        layout = layouts[bisect_right(layouts, offset, key=lambda layout: layout.offset) - 1]
        row, column = divmod(offset - layout.offset, layout.stride)
        source = layout.first_source + row
        return Parameter(units[source].id if source < layout.start else None, units[layout.start + column].id)

    @property
    def _first_trained_layer(self) -> int:
        return 0 if self.optimizer.trains_hidden_layers else len(self.network.layers) - 1

    # Order

    @cached_property
    def offsets(self) -> Ints:
        """The offsets of the parameters that have a gradient, last layer first, grouped by neuron."""
        parts = []
        for layer, layout in zip(self.network.layers, self.network.layout.layers, strict=True):
            exists = layer.present.copy()
            exists[-1] = (layer.biases != 0) | ~layer.frozen[-1]
            columns, rows = np.nonzero(exists.T)
            parts.append(layout.offset + rows * layout.stride + columns)
        return np.concatenate(parts[self._first_trained_layer :][::-1])

    @cached_property
    def _row_quantities(self) -> list[tuple[str, int | Parameter | None]]:
        layers, outputs = self.network.layers, self.network.outputs
        quantities: list[tuple[str, int | Parameter | None]] = []
        for layer in layers:
            kinds = ("sum", "output")
            if layer.activations == [SOFTMAX.name]:  # Each output depends on all pre-activations.
                quantities += [(kind, unit.id) for kind in kinds for unit in layer.units]
            else:
                quantities += [(kind, unit.id) for unit in layer.units for kind in kinds]
        if len(outputs) > 1 and not self.is_cross_entropy:
            quantities += [("output_loss", unit.id) for unit in outputs]
        quantities.append(("row_loss", None))
        for layer in layers[self._first_trained_layer :][::-1]:
            if layer is layers[-1] and self.loss_gives_deltas:
                quantities += [("delta", unit.id) for unit in layer.units]
            elif layer.activations == [SOFTMAX.name]:
                quantities += [(kind, unit.id) for kind in ("error", "delta") for unit in layer.units]
            else:
                quantities += [(kind, unit.id) for unit in layer.units for kind in ("error", "slope", "delta")]
        return quantities

    @cached_property
    def _sections(self) -> dict[str, range]:
        settings = self.settings
        kinds = ["gradient", *["penalised"] * bool(settings.l1 or settings.l2)]
        kinds += [*self.optimizer.state, "update"]
        sizes = {
            "rows": len(self.rows) * len(self._row_quantities),
            "loss": int(len(self.rows) > 1),
            **dict.fromkeys(kinds, len(self.offsets)),
            "loss_after": 1,
        }
        stops = accumulate(sizes.values())
        return {kind: range(stop - sizes[kind], stop) for kind, stop in zip(sizes, stops, strict=True)}

    def __len__(self) -> int:
        return self._sections["loss_after"].stop

    def get_address(self, index: int) -> Address:
        """Return the address at `index` in calculation order."""
        kind, section = next(item for item in self._sections.items() if index in item[1])
        if kind == "rows":
            column, index = divmod(index, len(self._row_quantities))
            return Address(*self._row_quantities[index], self.rows[column])
        if kind in ("loss", "loss_after"):
            return Address(kind)
        return Address(kind, self.get_parameter(int(self.offsets[index - section.start])))

    def find_step_index(self, address: Address) -> int | None:
        """Like `find_index`, but the "loss" of a single row is found at its "row_loss"."""
        return self.find_index(Address("row_loss") if address.kind == "loss" and len(self.rows) == 1 else address)

    def find_index(self, address: Address) -> int | None:
        """Return the index of `address` in calculation order, or None if the trace omits it."""
        kind, subject, row = address
        if kind not in self._sections:
            if (kind, subject) not in self._row_quantities or not (row is None or row in self._columns):
                return None
            return self._get_column(row) * len(self._row_quantities) + self._row_quantities.index((kind, subject))
        section = self._sections[kind]
        if not isinstance(subject, Parameter):
            return section.start if section else None
        if not self.network.find_parameter(subject):
            return None
        matches = np.flatnonzero(self.offsets == self.get_offset(subject))
        return section.start + int(matches[0]) if len(matches) else None

    def get_section_starts(self, row: int | None = None) -> dict[str, int]:
        """Return the first index of each section by title, using `row` for the two passes."""
        addresses = {
            _("Forward pass"): Address("sum", self._row_quantities[0][1], row),
            _("Loss"): Address("row_loss", None, row),
            _("Backward pass"): Address(*self._row_quantities[self._row_quantities.index(("row_loss", None)) + 1], row),
            _("Gradients"): Address("gradient"),
            _("Updates"): Address("update"),
        }
        return {text: index for text, address in addresses.items() if (index := self.find_index(address)) is not None}
