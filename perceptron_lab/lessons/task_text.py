"""Generates the given values in the task text of a calculation exercise."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.trace import Trace
from perceptron_lab.lessons.goals import AnswerGoal
from perceptron_lab.lessons.text_spans import escape_dollars
from perceptron_lab.network.activations import ACTIVATIONS, SOFTMAX
from perceptron_lab.numerals import format_exact, format_significant
from perceptron_lab.training.losses import CROSS_ENTROPY, LOSSES
from perceptron_lab.translation import _

Formatter = Callable[[float], str]
_MAX_DIAGRAM_VALUES = 12  # The parameter count that the diagram can always label.


def describe_givens(start: Experiment, goals: Sequence[AnswerGoal]) -> str:
    """Describe every value that the answers to `goals` depend on, since the views are hidden."""
    kinds, tolerance = {goal.figure for goal in goals}, min(goal.tolerance for goal in goals)
    needs_loss = bool(kinds - {"sum", "output"})
    rows = sorted({row for goal in goals for row in ([goal.row - 1] if goal.row else start.splits.train)})
    decimals = max(goal.count_required_decimals(start) for goal in goals)

    def format_value(value: float) -> str:
        return format_significant(value, min(max(6, decimals + 3), 15))

    lines = [*_describe_rows(start, rows, needs_loss, format_value), *_describe_neurons(start, format_value)]
    if start.settings.has_dropout(start.network):
        lines += _describe_dropout(start, goals)
    if needs_loss:
        lines += _describe_loss(start, len(rows))
    if "delta" in kinds:
        lines.append(_("δ is the slope of the loss against a neuron's sum."))
    if "update" in kinds:
        lines += _describe_update(start)
    if all(goal.format_prompt(start) == goal.format_label(start) for goal in goals):
        precision = _("An answer may be off by {tolerance}.")
    else:
        precision = _("An answer may be off by {tolerance}, unless it asks for a number of decimals.")
    return "\n".join([*lines, precision.format(tolerance=format_exact(tolerance))])


def _format_equation(name: str, value: str) -> str:
    """Return "`name` = `value`", as a formula if `name` is a symbol such as x₁ and `value` has no exponent."""
    text = f"{name} = {value}"
    return f"${text}$" if re.fullmatch(r"[A-Za-z][₀-₉]* = −?[\d.]+", text) else escape_dollars(text)


def _describe_rows(start: Experiment, rows: Iterable[int], has_targets: bool, format_value: Formatter) -> Iterator[str]:
    names = [start.names[unit.id] for unit in start.network.inputs]
    for row in rows:
        inputs = ", ".join(
            _format_equation(name, format_value(x)) for name, x in zip(names, start.input_rows[row], strict=True)
        )
        yield _("Inputs: {inputs}").format(inputs=inputs)
        if has_targets:
            yield _("Target: t = {targets}").format(targets=", ".join(map(format_value, start.targets[row])))


def _describe_neurons(start: Experiment, format_value: Formatter) -> Iterator[str]:
    """Yield each neuron's formula, or only the activations if the diagram shows exact weights."""
    network, names = start.network, start.names
    neurons = network.neurons
    values = [network.get_value(link) for unit in neurons for link in network.get_parameters(unit.id)]
    is_legible = len(values) <= _MAX_DIAGRAM_VALUES and all(abs(x) < 10 and round(x, 2) == x for x in values)
    if is_legible and not any(unit.muted for unit in neurons):
        for activation in dict.fromkeys(unit.activation for unit in neurons):
            yield _("Activation of {names}: {activation}").format(
                names=", ".join(escape_dollars(names[unit.id]) for unit in neurons if unit.activation == activation),
                activation=_(ACTIVATIONS[activation].title),
            )
        return
    for unit in neurons:
        terms = (
            format_value(network.get_value(link)) + ("" if link.source is None else f"·{names[link.source]}")
            for link in network.get_parameters(unit.id)
        )
        total = " + ".join(terms).replace("+ −", "− ")
        formula = "0" if unit.muted else f"{ACTIVATIONS[unit.activation].title}({total})"
        yield escape_dollars(f"{names[unit.id]} = {formula}")


def _describe_dropout(start: Experiment, goals: Sequence[AnswerGoal]) -> Iterator[str]:
    template = _("Dropout has p = {probability}: a dropped neuron outputs 0, and a kept one is divided by 1 − p.")
    yield template.format(probability=format_exact(start.settings.dropout))
    for row_number in dict.fromkeys(goal.row for goal in goals):
        # A mask depends on the row's index in its batch, so a row alone has another.
        trace = Trace(start, [row_number - 1] if row_number else None)
        template = (
            _("Dropped for row {row}: {names}") if row_number else _("Dropped for row {row} of the batch: {names}")
        )
        for row in trace.rows:
            names = ", ".join(sorted(start.names[unit_id] for unit_id in trace.get_dropped_units(row)))
            yield template.format(row=row + 1, names=names or "—")


def _describe_loss(start: Experiment, row_count: int) -> Iterator[str]:
    settings, outputs = start.settings.get_effective(), start.network.outputs
    if settings.loss != CROSS_ENTROPY.name:
        half = LOSSES[settings.loss].factor(len(outputs)) / 2
        factor, term = {0.5: "½", 1: ""}.get(half, f"1/{len(outputs)} "), "(y − t)²"
    else:
        factor = "−"
        term = "t ln y" if outputs[0].activation == SOFTMAX.name else "(t ln y + (1 − t) ln(1 − y))"
    yield _("The loss is {formula}.").format(formula=f"${factor}{'Σ' * (len(outputs) > 1)}{term}$")
    if row_count > 1:
        yield _("Add up the rows' losses.") if settings.sum_rows else _("Average the rows' losses.")


def _describe_update(start: Experiment) -> Iterator[str]:
    settings = start.settings.get_effective()
    rate = settings.compute_learning_rate(start.progress.epoch)
    template = _("Update once by {method}, with a learning rate of {rate}.")
    yield template.format(method=_(settings.optimizer_spec.title), rate=format_exact(rate))
    if settings.hyperparameters:
        yield _("The hyperparameters are {values}.").format(values=settings.format_hyperparameters())
    if settings.l1 or settings.l2:
        template = _("The penalties are L1 = {l1} and L2 = {l2}.")
        yield template.format(l1=format_exact(settings.l1), l2=format_exact(settings.l2))
