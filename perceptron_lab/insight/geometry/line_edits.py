import math

import numpy as np

from perceptron_lab.arrays import Bools, Floats
from perceptron_lab.data.features import Feature
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.insight.geometry.decision_lines import Line, compute_line, get_decision_level, linearize_inputs
from perceptron_lab.insight.geometry.input_slice import InputSlice, round_to_step
from perceptron_lab.insight.geometry.projection import Projection
from perceptron_lab.network.edits import set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _

_WEIGHT_STEP = 1 / 30  # Relative to the weight norm. Rounding rotates the line by at most one degree.
_MAX_SCALING = 50


def solve_line_parameters(
    experiment: Experiment,
    input_slice: InputSlice,
    unit_id: int,
    point: Floats,
    normal: Floats | None,
    tolerance: Floats,
) -> dict[Parameter, float]:
    """Return parameter values that move the line of `unit_id` through `point`, within `tolerance` per axis.

    `normal` points to the positive side; None keeps the direction. Frozen parameters do not change.
    """
    network, line = experiment.network, compute_line(experiment, input_slice, unit_id)
    if line is None:
        return {}
    if isinstance(input_slice, Projection):
        return _solve_projected_line(experiment, input_slice, unit_id, line, point, normal)
    # The pre-activation is values @ (x input, y input, 1). The last value includes the fixed inputs.
    parameters: list[Parameter | None] = [None, None, Parameter(None, unit_id)]
    offsets, slopes, values = np.zeros(2), np.ones(2), np.zeros(3)
    origin, jacobian = linearize_inputs(experiment, input_slice)
    for k, axis in enumerate(input_slice.axes):
        if (feature := Feature("column", (axis,))) in experiment.features:
            i = experiment.features.index(feature)
            if jacobian[k, i] and network.find_parameter(link := Parameter(network.inputs[i].id, unit_id)):
                parameters[k], values[k] = link, network.get_value(link)
                offsets[k], slopes[k] = origin[i], jacobian[k, i]
    values[2] = line.c - values[:2] @ offsets
    fixed_sum = values[2] - network.get_value(Parameter(None, unit_id))
    trainable_mask = np.array([parameter is not None and not network.is_frozen(parameter) for parameter in parameters])
    if not trainable_mask.any():
        raise LabError(_("This neuron is frozen, so its line stays. Unfreeze it first."))

    anchor = np.append(offsets + slopes * point, 1)
    with np.errstate(all="ignore"):
        weights: Floats = values[:2]
        if normal is not None:
            weights = normal / slopes / math.hypot(*normal / slopes) * math.hypot(*weights)
        desired = _constrain_to_frozen(values, np.append(weights, -weights @ anchor[:2]), trainable_mask, anchor)
        step = math.hypot(*desired[:2]) * _WEIGHT_STEP
        for k in np.flatnonzero(desired[:2] != values[:2]).tolist():
            desired[k] = round_to_step(desired[k], step)
        desired[2] = round_to_step(-desired[:2] @ anchor[:2] - fixed_sum, math.hypot(*desired[:2] * slopes * tolerance))
    if not desired[:2].any():
        return {}
    return {
        parameter: float(value)
        for parameter, value, is_trainable in zip(parameters, desired, trainable_mask, strict=True)
        if parameter and is_trainable
    }


def _constrain_to_frozen(values: Floats, desired: Floats, trainable_mask: Bools, anchor: Floats) -> Floats:
    """Scale `desired` to match the frozen `values`, or else return the nearest line through `anchor`."""
    fixed, desired_fixed = values[~trainable_mask], desired[~trainable_mask]
    scaling = float(fixed @ desired_fixed / (desired_fixed @ desired_fixed)) if desired_fixed.any() else 1.0
    if 1 / _MAX_SCALING < scaling < _MAX_SCALING and np.allclose(scaling * desired_fixed, fixed, atol=0):
        return np.where(trainable_mask, scaling * desired, values)
    direction = anchor * trainable_mask
    return values - direction * (values @ anchor) / (direction @ direction) if direction.any() else values.copy()


def has_line(experiment: Experiment, unit_id: int, weights: Floats, bias: float) -> bool:
    """Return whether `unit_id` has the parameters that `set_line` would assign."""
    network = experiment.network
    values = network.layers[0].values[:, network.locations[unit_id][1]]
    expected = [weights[feature.columns[0]] if feature.kind == "column" else 0 for feature in experiment.features]
    has_inputs = np.count_nonzero(expected) == np.count_nonzero(weights)
    return bool(has_inputs) and np.array_equal(values, [*expected, bias + get_decision_level(experiment, unit_id)])


def set_line(experiment: Experiment, unit_id: int, weights: Floats, bias: float) -> Experiment:
    """Assign `weights` (by data column) and `bias` to the first-layer `unit_id`; other weights become 0."""
    network = experiment.network
    values = dict.fromkeys(network.get_parameters(unit_id), 0.0)
    values[Parameter(None, unit_id)] = bias + get_decision_level(experiment, unit_id)
    sources = dict(zip(experiment.features, network.inputs, strict=True))
    for column in np.flatnonzero(weights).tolist():
        source = sources.get(Feature("column", (column,)))
        if source is None or Parameter(source.id, unit_id) not in values:
            message = _("That line needs {input}. Connect it to {neuron} first.")
            raise LabError(message.format(input=experiment.data.input_names[column], neuron=experiment.names[unit_id]))
        values[Parameter(source.id, unit_id)] = float(weights[column])
    if any(network.is_frozen(link) and network.get_value(link) != value for link, value in values.items()):
        raise LabError(_("That line needs other values where this neuron is frozen. Unfreeze it first."))
    return edits.on_network(set_values, values)(experiment)


def _solve_projected_line(
    experiment: Experiment, projection: Projection, unit_id: int, line: Line, point: Floats, normal: Floats | None
) -> dict[Parameter, float]:
    """As `solve_line_parameters`, by the least change: each axis of `projection` involves every weight."""
    network = experiment.network
    parameters = [parameter for parameter in network.get_parameters(unit_id) if not network.is_frozen(parameter)]
    if not parameters:
        raise LabError(_("This neuron is frozen, so its line stays. Unfreeze it first."))
    origin, jacobian = linearize_inputs(experiment, projection)
    effects = np.column_stack([np.vstack([jacobian, origin]), (0, 0, 1)])  # Of each weight, then the bias, on `line`.
    indices = [-1 if parameter.source is None else network.get_index(parameter.source) for parameter in parameters]
    slopes = np.array(line[:2]) if normal is None else normal / math.hypot(*normal) * math.hypot(line.a, line.b)
    changes = np.linalg.lstsq(effects[:, indices], np.append(slopes, -slopes @ point) - np.array(line))[0]
    return {
        parameter: float(f"{network.get_value(parameter) + change:.4g}")
        for parameter, change in zip(parameters, changes.tolist(), strict=True)
        if abs(change) > 1e-9
    }
