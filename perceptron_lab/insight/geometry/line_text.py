import math
from collections.abc import Iterable

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.calculation.notation import Notation
from perceptron_lab.insight.geometry.decision_lines import compute_line, get_decision_level
from perceptron_lab.insight.geometry.input_slice import InputSlice
from perceptron_lab.network.activations import STEP
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import MINUS, format_significant
from perceptron_lab.training.classification import get_thresholds
from perceptron_lab.translation import _


def format_sum(terms: Iterable[tuple[float, str]], separator: str = " ") -> str:
    """Format (coefficient, symbol) `terms`, such as "0.5 x₁ − x₂ + 2"."""
    text = ""
    for value, symbol in terms:
        if value:
            sign = (f" {MINUS} " if value < 0 else " + ") if text else MINUS * (value < 0)
            magnitude = format_significant(abs(value), 4)
            text += sign + (symbol if symbol and magnitude == "1" else f"{magnitude}{separator}{symbol}".rstrip())
    return text or "0"


def format_equation(
    experiment: Experiment, input_slice: InputSlice, unit_id: int, notation: Notation, shows_thresholds: bool
) -> str:
    """Return the line equation of `unit_id` in unscaled units, or "" if its boundary is curved."""
    line = compute_line(experiment, input_slice, unit_id)
    if line is None or not all(map(math.isfinite, line)):
        return ""
    if not (line.a or line.b):
        return _("No line: the sum is the same everywhere")
    terms = list(zip(line[:2], input_slice.get_axis_names(experiment.data), strict=False))
    level = get_decision_level(experiment, unit_id)
    if not shows_thresholds:
        return f"{notation.sum} = {format_sum([*terms, (line.c + level, '')])} = {format_significant(level)}"
    is_threshold = line.c == experiment.network.get_value(Parameter(None, unit_id))
    threshold = f"{notation.threshold} = " if is_threshold else ""
    return f"{format_sum(terms)} = {threshold}{format_significant(-line.c, 4)}"


def describe_ties(experiment: Experiment, unit_id: int, x: Floats, shows_thresholds: bool) -> dict[int, str]:
    """Return a caption, by row index, for each row of `x` exactly on the line of `unit_id`."""
    network = experiment.network
    unit, index = network.get_unit(unit_id), network.get_index(unit_id)
    if unit.activation == STEP.name:
        pre_activations = network.run_forward(experiment.encode_inputs(x))[0]
        level = -network.get_value(Parameter(None, unit_id)) if shows_thresholds else 0
        text = _("{sum} is not above {sum}, so the output is 0").format(sum=format_significant(level, 12))
        return dict.fromkeys(np.flatnonzero(pre_activations[index] == 0).tolist(), text)
    if unit not in network.outputs or experiment.is_multiclass or experiment.data.is_regression:
        return {}
    outputs = network.run_forward(experiment.encode_inputs(x))[1]
    midpoint = get_thresholds(network)[network.outputs.index(unit)]
    template = _("{output} is not above {output}, so the class is {label}")
    text = template.format(output=format_significant(midpoint), label=experiment.data.classes[0])
    return dict.fromkeys(np.flatnonzero(outputs[index] == midpoint).tolist(), text)
