"""Finds the likely cause of a wrong answer, by repeating its calculation with each common mistake."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from perceptron_lab.insight.calculation.user_answers import get_rounding_tolerance
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.activations import SIGMOID, SOFTMAX, STEP
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import parse_number
from perceptron_lab.training.losses import SQUARED_ERROR
from perceptron_lab.translation import N_

# The message of each cause. If several causes fit an answer, the first is reported.
CAUSES = {
    "bias_omitted": N_("The bias seems to be left out. Add it to the weighted sum."),
    "activation_omitted": N_("That is the weighted sum. Put it through the activation."),
    "half_omitted": N_("The factor ½ seems to be left out."),
    "sign_flipped": N_("The sign seems to be flipped."),
    "update_flipped": N_("The sign seems to be flipped. Subtract learning rate × gradient."),
    "residual_flipped": N_("The sign seems to be flipped. Use output − target, and keep each weight's sign."),
    "exponent_flipped": N_("The sign seems to be flipped. The sigmoid's exponent is minus the weighted sum."),
    "slope_omitted": N_("The activation's slope seems to be left out. Multiply by it."),
    "weight_omitted": N_("The link's weight seems to be left out. Multiply the next δ by it."),
    "input_omitted": N_("The link's input seems to be left out. Multiply δ by it."),
    "rate_omitted": N_("The learning rate seems to be left out. Multiply the gradient by it."),
    "mean_omitted": N_("That is the sum over the rows. Divide by their number."),
    "updated_weight": N_("An updated weight seems to be used too early. Send δ back through the old weights."),
}
_INTERMEDIATE_ROUNDING = 0.005  # The relative error that rounded intermediate results may cause.
_MAX_TERMS = 5000  # Limit on rows × links. No one calculates more by hand.

Candidates = Iterator[tuple[str, float]]  # (cause, the value that it leads to)


def diagnose_answer(trace: Trace, address: Address, text: str) -> str | None:
    """Return the key in `CAUSES` of the mistake that turns the value at `address` into `text`, if any.

    An answer that may be the expected value, rounded, has no cause. Raise LabError if `text` is not a number.
    """
    answer, rounding_error = parse_number(text), get_rounding_tolerance(text)
    expected = trace.get_expected_answer(address)
    if expected.is_within(answer, rounding_error):
        return None
    causes = set()
    with np.errstate(all="ignore"):
        for cause, value in _generate_candidates(trace, address):
            tolerance = max(rounding_error, _INTERMEDIATE_ROUNDING * abs(value - expected.previous_value))
            if np.isfinite(value) and abs(answer - value) <= min(tolerance, abs(value - expected.value) / 4):
                causes.add(cause)
    return next((cause for cause in CAUSES if cause in causes), None)


def _generate_candidates(trace: Trace, address: Address) -> Candidates:
    (kind, subject, row), value = address, trace.value(address)
    if isinstance(subject, Parameter):
        if kind == "gradient":
            yield from _generate_gradients(trace, subject)
        elif kind == "update" and not trace.network.is_frozen(subject):
            yield from _generate_updates(trace, subject)
    elif kind in ("loss", "row_loss", "output_loss"):
        if trace.settings.loss == SQUARED_ERROR.name:
            yield "half_omitted", 2 * value
        if trace.is_cross_entropy:
            yield "sign_flipped", -value
        if kind == "loss":
            yield "mean_omitted", value / trace.row_weight
    elif subject is not None:
        if kind == "sum":
            yield "bias_omitted", value - trace.network.get_value(Parameter(None, subject))
            yield "sign_flipped", -value
        elif kind == "output":
            yield from _generate_outputs(trace, subject, row)
        elif kind == "error":
            yield from _generate_errors(trace, subject, row)
        elif kind == "delta":
            yield from _generate_deltas(trace, subject, row)


def _generate_outputs(trace: Trace, unit_id: int, row: int | None) -> Candidates:
    activation = trace.get_activation(unit_id)
    unit_ids = [unit.id for unit in trace.network.outputs] if activation is SOFTMAX else [unit_id]
    sums = np.array([trace.value(Address("sum", x, row)) for x in unit_ids])
    biases = np.array([trace.network.get_value(Parameter(None, x)) for x in unit_ids])
    index, mask = unit_ids.index(unit_id), trace.get_mask(unit_id, row)
    if activation is not STEP:  # A step has one wrong output, which is no evidence of any cause.
        yield "activation_omitted", mask * sums[index]
        yield "bias_omitted", mask * activation.function(sums - biases)[index]
    if activation is SIGMOID:
        yield "exponent_flipped", mask * activation.function(-sums)[index]


def _has_slope_factor(trace: Trace, unit_id: int) -> bool:
    """Return whether the δ of `unit_id` is its error times its slope."""
    return not (trace.is_output(unit_id) and (trace.loss_gives_deltas or trace.get_activation(unit_id) is SOFTMAX))


def _generate_errors(trace: Trace, unit_id: int, row: int | None) -> Candidates:
    yield "residual_flipped", -trace.value(Address("error", unit_id, row))
    links, totals = trace.get_links_from(unit_id), defaultdict[str, float](float)
    for link in links if len(links) * len(trace.rows) <= _MAX_TERMS else ():
        weight, delta = trace.network.get_value(link), trace.value(Address("delta", link.target, row))
        kind = "error" if _has_slope_factor(trace, link.target) else "delta"
        totals["slope_omitted"] += weight * trace.value(Address(kind, link.target, row))
        totals["weight_omitted"] += delta
        totals["updated_weight"] += trace.value(Address("update", link)) * delta
    yield from totals.items()


def _generate_deltas(trace: Trace, unit_id: int, row: int | None) -> Candidates:
    if not _has_slope_factor(trace, unit_id):
        yield "residual_flipped", -trace.value(Address("delta", unit_id, row))
        return
    yield "slope_omitted", trace.value(Address("error", unit_id, row))
    slope = trace.value(Address("slope", unit_id, row))
    for cause, error in _generate_errors(trace, unit_id, row):
        yield cause, error * slope
        if cause == "slope_omitted":  # At this neuron and at the next ones.
            yield cause, error


def _generate_gradients(trace: Trace, parameter: Parameter) -> Candidates:
    yield "mean_omitted", trace.value(Address("gradient", parameter)) / trace.row_weight
    source, totals = parameter.source, defaultdict[tuple[int, str], float](float)
    for row in trace.rows if len(trace.rows) <= _MAX_TERMS else ():
        signal = 1.0 if source is None else trace.value(Address("output", source, row))
        totals[-1, "input_omitted"] += trace.value(Address("delta", parameter.target, row))
        for index, (cause, delta) in enumerate(_generate_deltas(trace, parameter.target, row)):
            totals[index, cause] += delta * signal
    for (_index, cause), total in totals.items():
        yield cause, total * trace.row_weight


def _generate_updates(trace: Trace, parameter: Parameter) -> Candidates:
    new_weight, weight = trace.get_expected_answer(Address("update", parameter))
    yield "update_flipped", 2 * weight - new_weight
    if trace.optimizer.state:  # With optimizer state, the change is not proportional to the gradient.
        return
    gradient, total_gradient = (trace.value(Address(kind, parameter)) for kind in ("gradient", "penalised"))
    yield "rate_omitted", weight - total_gradient
    if total_gradient:
        rate = (weight - new_weight) / total_gradient
        for cause, wrong_gradient in _generate_gradients(trace, parameter):
            yield cause, new_weight - rate * (wrong_gradient - gradient)
