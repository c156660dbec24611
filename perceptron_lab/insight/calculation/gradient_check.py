"""Compares each gradient with a central finite difference."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from perceptron_lab.insight.calculation.expressions import Expression, build_number, format_quantity, parse_tex
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.update_worksheet import format_label, format_subject
from perceptron_lab.insight.calculation.worksheet import ALL_TERMS, WorksheetStep
from perceptron_lab.insight.trace import Trace
from perceptron_lab.network.activations import STEP
from perceptron_lab.translation import N_, _

EPSILONS = (1e-5, 1e-7, 1e-9)  # Tried in order; high curvature needs a smaller one.
_MAX_SUMMARY_COST = 150
_STATUS_MESSAGES = {
    "agrees": (N_("Backpropagation agrees: {gradient}."), "good"),
    "differs": (N_("Backpropagation gives {gradient}. The numbers are too large for a nudge to tell."), "bad"),
    "kink": (N_("{unit} is on its kink, with a slope on each side. Training takes the left one: {gradient}."), "muted"),
    "jump": (N_("The nudge flips step unit {unit}. A jump has no slope; training takes {gradient}."), "muted"),
    "flat": (N_("Both are 0: a step is flat, so no gradient gets through it."), "muted"),
    "rule": (N_("A step is flat, so the perceptron rule uses {gradient} instead."), "muted"),
}


class FiniteDifference(NamedTuple):
    epsilon: float
    loss_plus: float  # L(w + ε)
    loss_minus: float  # L(w − ε)
    status: str
    unit: int | None = None  # The unit whose non-differentiable point was crossed.

    @property
    def derivative(self) -> float:
        return (self.loss_plus - self.loss_minus) / (2 * self.epsilon)


def check_gradient(trace: Trace, offset: int) -> FiniteDifference:
    for epsilon in EPSILONS:
        result = _compute_difference(trace, offset, epsilon)
        if result.status != "differs":
            break
    return result


def _compute_difference(trace: Trace, offset: int, epsilon: float) -> FiniteDifference:
    network, gradient, sides = trace.network, float(trace.gradient[offset]), []
    for change in (epsilon, -epsilon):
        parameters = network.parameters.copy()
        parameters[offset] += change
        sides.append(trace.compute_loss(network.with_parameters(parameters)))
    (loss_plus, a_plus), (loss_minus, a_minus) = sides
    result = FiniteDifference(epsilon, loss_plus, loss_minus, "agrees")
    noise = 8 * math.ulp(trace.loss) / epsilon
    if math.isclose(result.derivative, gradient, rel_tol=1e-5, abs_tol=1e-9 + noise):
        is_flat = gradient == 0 and trace.get_activation(trace.get_parameter(offset).target) is STEP
        return result._replace(status="flat") if is_flat else result
    for index in np.flatnonzero(((a_plus > 0) != (a_minus > 0)).any(axis=1)).tolist():
        unit = network.units[index].id
        if not (activation := trace.get_activation(unit)).is_smooth:
            return result._replace(status="jump" if activation is STEP else "kink", unit=unit)
    return result._replace(status="rule" if trace.settings.is_perceptron else "differs")


def _build_loss(value: float, decimals: int) -> Expression:
    """Build `value` as a number, in scientific notation below 1e-4."""
    if not 0 < value < 1e-4:
        return build_number(value, decimals)
    return build_number(value, max(3, decimals + math.ceil(math.log10(value))), keep_digits=True)


class GradientCheck:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.trace = symbols, symbols.trace
        self.get_difference = cache(lambda offset: check_gradient(symbols.trace, offset))

    def __len__(self) -> int:
        return len(self.trace.offsets)

    def format_summary(self) -> str:
        """Return how many gradients match, or "" if checking all of them is too expensive."""
        trace = self.trace
        pass_count = len(self) * len(trace.network.layers)
        if pass_count * (1 + trace.buffers.pre_activations.size / 4000) > _MAX_SUMMARY_COST:
            return ""
        statuses = [self.get_difference(offset).status for offset in trace.offsets.tolist()]
        count, kink_count = statuses.count("agrees") + statuses.count("flat"), statuses.count("kink")
        text = _("{count} agree, {kink_count} on a kink") if kink_count else _("{count} of {total} agree")
        return text.format(count=count, kink_count=kink_count, total=len(self))

    def build_step(self, index: int, max_terms: int = ALL_TERMS) -> WorksheetStep:
        symbols, offset = self.symbols, int(self.trace.offsets[index])
        parameter, result = self.trace.get_parameter(offset), self.get_difference(offset)
        message, color_role = _STATUS_MESSAGES[result.status]
        gradient = float(self.trace.gradient[offset])
        derivative = result.derivative if gradient else round(result.derivative, 9)  # Drop noise around an exact 0.
        decimals = min(15, symbols.decimals - round(math.log10(result.epsilon)))
        return WorksheetStep(
            _("Nudge {name}").format(name=format_subject(symbols, parameter)),
            symbols("gradient", parameter),
            parse_tex(r"\frac{L($w + ε) − L($w − ε)}{2ε}", w=symbols("weight", parameter)),
            parse_tex(
                r"\frac{$above − $below}{2 · $epsilon}",
                above=_build_loss(result.loss_plus, decimals),
                below=_build_loss(result.loss_minus, decimals),
                epsilon=build_number(result.epsilon, 9),
            ),
            build_number(derivative, symbols.decimals),
            _(message).format(
                gradient=format_quantity(gradient, symbols.decimals) if gradient else "0",
                unit=format_subject(symbols, result.unit),
            ),
            color_role,
            relation="≈",
            units=[parameter.target] if result.unit is None else [result.unit],
            links=[parameter],
            labels={parameter: format_label(symbols, "gradient", gradient)},
        )
