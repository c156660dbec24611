"""Repeats a calculation from a student's own earlier answers."""

from typing import NamedTuple

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.activations import SOFTMAX
from perceptron_lab.network.layer import Parameter

_MAX_TERMS = 20_000  # Limit on rows × parameters. No one calculates more by hand.


class DerivedValue(NamedTuple):
    value: float
    sources: frozenset[int] = frozenset()  # The goal indices of the mistakes that it derives from.


class Recalculation:
    """The quantities of one step, with some replaced by answers. Record the answers in calculation order."""

    def __init__(self) -> None:
        self._values: dict[object, DerivedValue] = {}

    def record_value(self, trace: Trace, address: Address, value: DerivedValue) -> None:
        self._values[_get_key(trace, address)] = value

    def derive_value(self, trace: Trace, address: Address) -> DerivedValue:
        """Return the quantity at `address` as it follows from the recorded values."""
        key = _get_key(trace, address)
        if key not in self._values:
            is_input = isinstance(address.of, int) and trace.network.locations[address.of][0] == 0
            if is_input or len(trace.rows) * len(trace.network.parameters) > _MAX_TERMS:
                return DerivedValue(trace.value(address))
            formula = _Formula(self, trace, address.row)
            with np.errstate(all="ignore"):
                self._values[key] = DerivedValue(float(formula.compute_value(address)), frozenset(formula.sources))
        return self._values[key]


def _get_key(trace: Trace, address: Address) -> object:
    if isinstance(address.of, int):
        return address.kind, address.of, trace.rows[0] if address.row is None else address.row
    return address.kind, address.of, tuple(trace.rows)


class _Formula:
    """Evaluates one quantity from its operands, and collects their sources."""

    def __init__(self, recalculation: Recalculation, trace: Trace, row: int | None) -> None:
        self._recalculation, self._trace, self._row = recalculation, trace, row
        self.sources: set[int] = set()

    def _read_operand(self, kind: str, subject: int | Parameter | None, row: int | None) -> np.float64:
        if subject is None:  # The source of a bias.
            return np.float64(1)
        value, sources = self._recalculation.derive_value(self._trace, Address(kind, subject, row))
        self.sources |= sources
        return np.float64(value)

    def _read_outputs(self, kind: str, row: int | None) -> Floats:
        return np.array([self._read_operand(kind, unit.id, row) for unit in self._trace.network.outputs])

    def _get_targets(self, row: int | None) -> Floats:
        return np.array([self._trace.get_target(unit.id, row) for unit in self._trace.network.outputs])

    def compute_value(self, address: Address) -> float:
        trace, row, (kind, subject, _row) = self._trace, self._row, address
        if subject is None:
            return trace.row_weight * sum(map(self._compute_row_loss, trace.rows))
        if isinstance(subject, Parameter):
            return self._compute_gradient(subject) if kind == "gradient" else self._compute_update(subject)
        if kind == "sum":
            links = trace.network.get_parameters(subject)
            return sum(trace.network.get_value(x) * self._read_operand("output", x.source, row) for x in links)
        return self._compute_output(subject) if kind == "output" else self._compute_delta(subject)

    def _compute_output(self, unit_id: int) -> float:
        trace, row, activation = self._trace, self._row, self._trace.get_activation(unit_id)
        if activation is SOFTMAX:
            return float(SOFTMAX.function(self._read_outputs("sum", row))[trace.network.locations[unit_id][1]])
        a = self._read_operand("sum", unit_id, row).round(12)  # A step compares its sum as on paper.
        return trace.get_mask(unit_id, row) * float(activation.function(a))

    def _compute_row_loss(self, row: int) -> float:
        trace, y = self._trace, self._read_outputs("output", row)
        t = self._get_targets(row)
        if not trace.is_cross_entropy:
            return float(trace.loss_factor * np.square(y - t).sum() / 2)
        if trace.get_activation(trace.network.outputs[0].id) is not SOFTMAX:
            y, t = np.concatenate([y, 1 - y]), np.concatenate([t, 1 - t])
        return float(-(t * np.log(y))[t != 0].sum())

    def _compute_delta(self, unit_id: int) -> float:
        trace, row, activation = self._trace, self._row, self._trace.get_activation(unit_id)
        mask, z = trace.get_mask(unit_id, row), self._read_operand("output", unit_id, row)
        if not trace.is_output(unit_id):
            links = trace.get_links_from(unit_id)
            error = sum(trace.network.get_value(x) * self._read_operand("delta", x.target, row) for x in links)
        else:
            error = trace.loss_factor * (z - trace.get_target(unit_id, row))
            if trace.loss_gives_deltas:
                return error
            if activation is SOFTMAX:
                y = self._read_outputs("output", row)
                t = self._get_targets(row)
                return float(z * (error - trace.loss_factor * (y - t) @ y))
        return float(error * mask * activation.derivative(self._read_operand("sum", unit_id, row), z / (mask or 1)))

    def _compute_gradient(self, link: Parameter) -> float:
        return self._trace.row_weight * sum(
            self._read_operand("delta", link.target, row) * self._read_operand("output", link.source, row)
            for row in self._trace.rows
        )

    def _compute_update(self, link: Parameter) -> float:
        gradient, offset = self._trace.gradient.copy(), self._trace.get_offset(link)
        gradient[offset] = self._read_operand("gradient", link, None)
        return float(self._trace.compute_update_values(gradient)["update"][offset])
